#version 450
layout(binding = 2) uniform sampler2D picture;
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 color;

// Each band shows one level.
void main() { color = textureLod(picture, place, floor(gl_FragCoord.y / 32.0)); }
