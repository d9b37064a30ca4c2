// The compute passes: one paints the faces of a cube map, and one places the spheres.

struct Sphere {
    // The centre and the radius.
    ball: vec4f,
    // The colour, and 1 for a metal.
    paint: vec4f,
}

@group(0) @binding(0) var<uniform> sun: vec3f;
@group(0) @binding(1) var faces: texture_storage_2d_array<rgba16float, write>;
@group(0) @binding(2) var<storage, read_write> spheres: array<Sphere>;

// Where a face's point lies, from -1 to 1 on each axis.
fn direction(face: u32, at: vec2f) -> vec3f {
    switch face {
        case 0u: { return vec3(1.0, -at.y, -at.x); }
        case 1u: { return vec3(-1.0, -at.y, at.x); }
        case 2u: { return vec3(at.x, 1.0, at.y); }
        case 3u: { return vec3(at.x, -1.0, -at.y); }
        case 4u: { return vec3(at.x, -at.y, 1.0); }
        default: { return vec3(-at.x, -at.y, -1.0); }
    }
}

fn random(cell: vec2f) -> f32 {
    let mixed = (u32(cell.x) * 0x9e3779b1u) ^ (u32(cell.y) * 0x85ebca6bu);
    return f32(((mixed ^ (mixed >> 15u)) * 0x2c1b3c6du) >> 16u) / 65536.0;
}

fn noise(at: vec2f) -> f32 {
    let cell = floor(at);
    let blend = smoothstep(vec2(0.0), vec2(1.0), at - cell);
    let near = mix(random(cell), random(cell + vec2(1.0, 0.0)), blend.x);
    let far = mix(random(cell + vec2(0.0, 1.0)), random(cell + 1.0), blend.x);
    return mix(near, far, blend.y);
}

@compute @workgroup_size(8, 8)
fn paint(@builtin(global_invocation_id) id: vec3u) {
    let at = (vec2f(id.xy) + 0.5) / vec2f(textureDimensions(faces)) * 2.0 - 1.0;
    let ray = normalize(direction(id.z, at));
    let height = max(ray.y, 0.0);
    let glow = dot(ray, sun) * 0.5 + 0.5;
    let horizon = mix(vec3(0.62, 0.4, 0.5), vec3(1.7, 0.8, 0.3), glow * glow);
    var color = mix(vec3(0.04, 0.14, 0.42), horizon, exp(-8.0 * height));

    let layer = ray.xz / (height + 0.12) * vec2(0.9, 1.1) + 20.0;
    let density = 0.55 * noise(layer) + 0.3 * noise(layer * 2.1) + 0.15 * noise(layer * 4.3);
    let cloud = smoothstep(0.48, 0.8, density) * smoothstep(0.0, 0.07, height);
    color = mix(color, mix(vec3(0.75, 0.5, 0.55), vec3(2.0, 1.1, 0.6), glow * glow), cloud * 0.85);
    color += vec3(1.6, 1.0, 0.45) * exp(50.0 * (glow - 1.0));
    textureStore(faces, id.xy, id.z, vec4(color, 1.0));
}

// One large mirror, in a spiral of ever smaller spheres.
@compute @workgroup_size(32)
fn place(@builtin(local_invocation_index) index: u32) {
    var paints = array(
        vec4(1.0, 0.68, 0.24, 1.0),
        vec4(0.62, 0.03, 0.03, 0.0),
        vec4(0.85, 0.8, 0.72, 0.0),
        vec4(0.01, 0.3, 0.36, 0.0),
        vec4(0.95, 0.5, 0.36, 1.0),
    );
    let number = f32(index);
    let angle = 2.39996 * number;
    let radius = 0.16 + 0.5 * exp(-0.09 * number);
    let centre = (1.15 + 0.62 * sqrt(number)) * vec2(cos(angle), sin(angle));
    spheres[index] = Sphere(vec4(centre.x, radius, centre.y, radius), paints[index % 5u]);
    if index == 0u {
        spheres[0] = Sphere(vec4(0.0, 1.2, 0.0, 1.2), vec4(0.9, 0.9, 0.92, 1.0));
    }
}
