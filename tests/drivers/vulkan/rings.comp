#version 450
// Paints the texture's first level, and places the corners of some tilted squares.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, rgba32f) uniform writeonly image2D picture;
layout(binding = 1) writeonly buffer Corners { vec4 corners[]; };
shared float radii[8][8];

void main() {
    uvec2 own = gl_LocalInvocationID.xy;
    vec2 place = vec2(gl_GlobalInvocationID.xy) / vec2(imageSize(picture));
    radii[own.y][own.x] = length(place - 0.5);
    barrier();
    float ring = 0.5 + 0.5 * sin(20.0 * radii[own.y ^ 1u][own.x ^ 1u]);
    imageStore(picture, ivec2(gl_GlobalInvocationID.xy), vec4(place, ring, 0.8));

    uint number = gl_LocalInvocationIndex;
    if (gl_WorkGroupID.xy == uvec2(0) && number < 4u)
        corners[number] = vec4(number & 1u, number >> 1, 0, 1);
}
