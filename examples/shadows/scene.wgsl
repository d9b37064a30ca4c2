// The draws: the spheres as the sun sees them, the ground and the sky, and then the spheres.

struct Sphere {
    ball: vec4f,
    paint: vec4f,
}

@group(0) @binding(0) var<uniform> sun: vec3f;
@group(0) @binding(1) var<uniform> spheres: array<Sphere, 32>;
@group(0) @binding(2) var sky: texture_cube<f32>;
@group(0) @binding(3) var shadow: texture_depth_2d;
@group(0) @binding(4) var blend: sampler;
@group(0) @binding(5) var nearer: sampler_comparison;

const EYE = vec3(0.0, 2.65, 9.0);
// The camera's right, down and forward.
const VIEW = mat3x3(1.0, 0.0, 0.0, 0.0, -0.979, 0.204, 0.0, -0.204, -0.979);
const ZOOM = vec2(1.62, 2.88);
const SUNLIGHT = vec3(3.4, 2.2, 1.2);

// A strip that winds round a unit sphere from pole to pole, in `turns` of twice as many steps.
fn on_sphere(index: u32, turns: f32) -> vec3f {
    let turn = f32(index / 2u) / (2.0 * turns);
    let latitude = 3.14159 * saturate((turn - f32(index % 2u)) / (turns - 1.0));
    let longitude = 6.28319 * f32(index / 2u % u32(2.0 * turns)) / (2.0 * turns);
    return vec3(sin(latitude) * sin(longitude), cos(latitude), -sin(latitude) * cos(longitude));
}

// The place in the shadow map from -1 to 1, and the depth.
fn seen_by_sun(point: vec3f) -> vec3f {
    let across = normalize(vec3(sun.z, 0.0, -sun.x));
    let up = cross(sun, across);
    return vec3(dot(point, across) / 5.5, (dot(point, up) - 0.3) / 2.8, 0.5 - dot(point, sun) / 32.0);
}

fn sunlight(point: vec3f, normal: vec3f) -> vec3f {
    let seen = seen_by_sun(point + 0.04 * normal);
    let at = seen.xy * 0.5 + 0.5;
    let depth = min(seen.z, 1.0);
    let lit = textureSampleCompareLevel(shadow, nearer, at, depth, vec2(1, 0))
        + textureSampleCompareLevel(shadow, nearer, at, depth, vec2(-1, 0))
        + textureSampleCompareLevel(shadow, nearer, at, depth, vec2(0, 1))
        + textureSampleCompareLevel(shadow, nearer, at, depth, vec2(0, -1));
    return SUNLIGHT * lit / 4.0;
}

// A small level of the cube map stands for the light of half the sky.
fn skylight(normal: vec3f) -> vec3f {
    return textureSampleLevel(sky, blend, normal, 6.0).rgb;
}

// The ground or the sky, whichever a ray meets. A tile's edge is blurred by `spread` for each unit of distance.
fn surroundings(origin: vec3f, ray: vec3f, spread: f32) -> vec3f {
    let far = textureSampleLevel(sky, blend, ray, 0.0).rgb;
    let distance = origin.y / max(-ray.y, 0.001);
    let haze = exp(-0.0005 * distance * distance);
    if ray.y > -0.005 {
        return far;
    }
    let point = origin + distance * ray;
    var openness = 1.0;
    for (var index = 0; index < 32; index++) {
        let ball = spheres[index].ball;
        let gap = ball.xyz - point;
        let nearness = ball.w * inverseSqrt(dot(gap, gap));
        openness *= 1.0 - 0.95 * nearness * nearness * nearness;
    }
    let waves = abs(fract(point.xz * 0.5 + 0.25) - 0.5) - 0.25;
    let sides = clamp(waves * -ray.y / (spread * distance + 0.001), vec2(-1.0), vec2(1.0));
    let tile = mix(vec3(0.3, 0.27, 0.27), vec3(0.56, 0.5, 0.44), sides.x * sides.y * 0.5 + 0.5);
    let up = vec3(0.0, 1.0, 0.0);
    let light = sunlight(point, up) * sun.y * (0.5 + 0.5 * openness) + skylight(up) * openness;
    return mix(far, tile * light, haze);
}

fn expose(light: vec3f) -> vec4f {
    return vec4(1.0 - exp(-1.25 * light), 1.0);
}

@vertex
fn from_sun(@builtin(vertex_index) index: u32, @location(0) ball: vec4f) -> @builtin(position) vec4f {
    return vec4(seen_by_sun(ball.xyz + ball.w * on_sphere(index, 12.0)), 1.0);
}

@fragment
fn only_depth() {}

struct Backdrop {
    @builtin(position) position: vec4f,
    @location(0) ray: vec3f,
}

@vertex
fn screen(@builtin(vertex_index) index: u32) -> Backdrop {
    let corner = vec2f(vec2(index & 1u, index >> 1u)) * 4.0 - 1.0;
    return Backdrop(vec4(corner, 0.0, 1.0), VIEW * vec3(corner / ZOOM, 1.0));
}

@fragment
fn ground(in: Backdrop) -> @location(0) vec4f {
    return expose(surroundings(EYE, normalize(in.ray), 0.0008));
}

struct Surface {
    @builtin(position) position: vec4f,
    @location(0) @interpolate(perspective, centroid) normal: vec3f,
    @location(1) @interpolate(flat) ball: vec4f,
    @location(2) @interpolate(flat) paint: vec4f,
}

@vertex
fn from_eye(@builtin(vertex_index) index: u32, @location(0) ball: vec4f, @location(1) paint: vec4f) -> Surface {
    let normal = on_sphere(index, 17.0);
    let seen = (ball.xyz + ball.w * normal - EYE) * VIEW;
    return Surface(vec4(seen.xy * ZOOM, seen.z - 1.0, seen.z), normal, ball, paint);
}

@fragment
fn sphere(in: Surface) -> @location(0) vec4f {
    let normal = normalize(in.normal);
    let point = in.ball.xyz + in.ball.w * normal;
    let ray = normalize(point - EYE);
    let mirrored = reflect(ray, normal);
    let direct = sunlight(point, normal);

    let slant = 1.0 - saturate(-dot(ray, normal));
    let head_on = mix(vec3(0.05), in.paint.rgb, in.paint.a);
    let shine = mix(head_on, vec3(1.0), slant * slant * slant * slant);
    let glint = direct * 8.0 * exp(180.0 * (dot(mirrored, sun) - 1.0));
    let reflected = surroundings(point, mirrored, 0.006 / (in.ball.w * in.ball.w)) + glint;
    let diffuse = direct * saturate(dot(normal, sun)) + skylight(normal) * (0.6 + 0.4 * normal.y);
    return expose(shine * reflected + (1.0 - shine) * (1.0 - in.paint.a) * in.paint.rgb * diffuse);
}
