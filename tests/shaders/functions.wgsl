// Each built-in function beside its value from the WGSL specification's definition.

@group(0) @binding(0) var<storage, read_write> errors: array<f32>;
@group(0) @binding(1) var<storage, read_write> words: array<u32>;

struct Inputs {
    half: f32,
    one: u32,
    direction: vec3f,
    turn: mat3x3f,
    table: array<vec4f, 2>,
}
@group(0) @binding(2) var<uniform> inputs: Inputs;

var<workgroup> tally: atomic<u32>;
var<private> floats_done: u32;
var<private> words_done: u32;

fn near(actual: f32, expected: f32) {
    errors[floats_done] = actual - expected;
    floats_done++;
}

fn near3(actual: vec3f, expected: vec3f) {
    near(distance(actual, expected), 0.0);
}

fn same(actual: u32, expected: u32) {
    words[words_done] = actual ^ expected;
    words_done++;
}

fn bump(counter: ptr<function, u32>) -> u32 {
    for (;;) {
        *counter += 2u;
        if *counter > 5u { return *counter; }
    }
    return 0u;
}

@compute @workgroup_size(1)
fn main(@builtin(num_workgroups) groups: vec3u) {
    let h = inputs.half;
    let one = inputs.one;
    let d = inputs.direction;
    near(sin(h), 0.4794255); near(cos(-h), 0.8775826); near(tan(h), 0.5463025);
    near(asin(h), 0.5235988); near(acos(-h), 2.0943951); near(atan(4.0 * h), 1.1071487);
    near(atan2(-h, -2.0 * h), -2.6779450);
    near(sinh(h), 0.5210953); near(cosh(h), 1.1276260); near(tanh(h), 0.4621172);
    near(asinh(-h), -0.4812118); near(acosh(4.0 * h), 1.3169579); near(atanh(h), 0.5493061);
    near(exp(h), 1.6487213); near(log(h), -0.6931472); near(pow(h, 3.0), 0.125);
    near(sqrt(h), 0.7071068); near(inverseSqrt(h), 1.4142136); near(degrees(h) / 10.0, 2.8647890);
    near(round(5.0 * h), 2.0); near(fract(-2.5 * h), 0.75); near(-7.0 * h % 2.0, -1.5);
    near(sign(-h), -1.0); near(step(h, h), 1.0); near(smoothstep(0.0, 2.0, h), 0.15625);
    near(mix(2.0, 6.0, h), 4.0); near(saturate(3.0 * h), 1.0); near(clamp(h, 0.75, 2.0), 0.75);
    near(modf(5.0 * h).whole, 2.0); near(frexp(12.0 * h).fract, 0.75); near(ldexp(h, 3), 4.0);
    near(quantizeToF16(h + 0.0001), 0.5); near(length(d), 3.0);
    near3(cross(d, vec3(0.0, 0.0, 1.0)), vec3(2.0, -1.0, 0.0));
    near3(reflect(d, vec3(0.0, 1.0, 0.0)), vec3(1.0, -2.0, 2.0));
    near3(refract(vec3(0.6, -0.8, 0.0), vec3(0.0, 1.0, 0.0), h), vec3(0.3, -0.9539392, 0.0));
    near3(faceForward(d, d, d), -d);
    near3(inputs.turn * d, vec3(23.0, 28.0, 35.0));
    near3(d * inputs.turn, vec3(11.0, 26.0, 43.0));
    near3((inputs.turn * transpose(inputs.turn))[one], vec3(78.0, 93.0, 116.0));
    near(determinant(inputs.turn), -3.0); near(inputs.table[one][one], 6.0);
    near(unpack4x8snorm(0x8100u * one).y, -1.0); near(unpack2x16float(0x3c000000u * one).y, 1.0);

    same(7u / (one - 1u), 7u); same(u32(-7 % i32(one + 2u)), 0xffffffffu); same(one << (one + 32u), 2u);
    same(u32(-h), 0u); same(u32(i32(1e10 * h)), 0x7fffff80u);
    same(firstLeadingBit(40u * one), 5u); same(u32(firstLeadingBit(-i32(one))), 0xffffffffu);
    same(firstTrailingBit(one - 1u), 0xffffffffu); same(countOneBits(0xf1u * one), 5u);
    same(u32(extractBits(0x80 * i32(one), 4u, 4u)), 0xfffffff8u); same(extractBits(one, 0u, 32u), 1u);
    same(insertBits(0xffffu * one, 0u, 4u, 8u), 0xf00fu); same(reverseBits(one), 0x80000000u);
    same(pack4x8unorm(vec4(h, 0.0, 2.0, -1.0)), 0xff0080u); same(pack2x16float(vec2(h, -2.0)), 0xc0003800u);
    same(pack2x16snorm(vec2(-2.0 * h, h)), 0x40008001u); same(dot4U8Packed(0x0203u * one, 0x0405u), 23u);
    var counter = one;
    same(bump(&counter), 7u); same(counter, 7u);
    var list = array(1u, 2u, 3u, 4u);
    list[one + 1u] = 9u;
    same(list[2] + list[one], 11u);
    switch counter {
        case 1u, 7u: { counter = 0u; }
        default: { counter = 1u; }
    }
    same(counter, 0u); same(groups.x, 1u); same(arrayLength(&words), 30u);
    same(atomicAdd(&tally, 5u), 0u); same(atomicCompareExchangeWeak(&tally, 5u, 6u).old_value, 5u);
    same(atomicLoad(&tally), 6u); same(u32(all(d > vec3(h)) && !any(d > vec3(2.0))), 1u);
    same(floats_done, arrayLength(&errors)); same(u32(abs(-3 * i32(one))), 3u); same(words_done, 29u);
}
