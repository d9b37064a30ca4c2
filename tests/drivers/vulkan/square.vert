#version 450
layout(location = 0) in vec4 corner;
layout(location = 0) out vec2 place;

void main() {
    float size = exp2(-0.5 * float(gl_InstanceIndex));
    vec2 centre = 0.0625 * vec2(gl_InstanceIndex, -gl_InstanceIndex);
    place = corner.xy;
    float depth = 0.25 + 0.5 * corner[gl_InstanceIndex % 2] - 0.02 * float(gl_InstanceIndex);
    gl_Position = vec4(centre + size * 1.75 * (corner.xy - 0.5), depth, 1);
}
