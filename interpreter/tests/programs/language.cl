// OpenCL C that needs no library, for one group of 64 work-items.
// The buffer starts as zeros. Each work-item leaves the line of its first failed check in its own
// word, or else PASSED.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define PASSED 1
#define CHECK(condition) failed = failed ? failed : (condition) ? 0 : __LINE__

typedef struct {
    char tag;
    long wide;
    short3 three;
} Record;

typedef union {
    float value;
    uchar bytes[4];
} Pun;

typedef struct {
    int a, b;
} Pair;

typedef struct {
    int words[40];
} Large;

constant Record records[] = {{'a', -1, (short3)(1, 2, 3)}, {'b', 1L << 40, (short3)(4, 5, 6)}};
constant char *constant names[] = {"zero", "one"};

__attribute__((noinline)) static Pair swapped(Pair pair) { return (Pair){pair.b, pair.a}; }

__attribute__((noinline)) static Large doubled(Large large) {
    for (int i = 0; i < 40; i++)
        large.words[i] *= 2;
    return large;
}

// The loop has two entries.
static uint collatz_steps(uint n) {
    uint steps = 0;
    if (n & 1)
        goto odd;
even:
    n /= 2, steps++;
    if (~n & 1)
        goto even;
odd:
    if (n == 1)
        return steps;
    n = 3 * n + 1, steps++;
    goto even;
}

static int falls_through(int n) {
    int sum = 0;
    switch (n) {
    case 0: sum += 1;
    case 1: sum += 10; break;
    case 5: return -1;
    case 2: sum += 100;
    default: sum += 1000;
    }
    return sum;
}

#if __OPENCL_C_VERSION__ >= 200
global int counter = 5;
__attribute__((noinline)) static int through(int *generic_pointer) { return *generic_pointer; }
#endif

kernel void language(global int *out) {
    local int tile[64];
    local int total;
    int id = __builtin_amdgcn_workitem_id_x(), failed = 0;
    // The optimizer cannot know these.
    int zero = out[id], one = zero + 1;
    __builtin_assume(one > 0);

    CHECK((char)(127 + one) == -128);
    CHECK(-7 / (2 * one) == -3 && -7 % (2 * one) == -1);
    CHECK(one << (33 + zero) == 2);
    CHECK((ulong)-one / (10 + zero) == 1844674407370955161UL);
    CHECK(__builtin_clz(one) == 31 && __builtin_popcountl(-one) == 64);
    CHECK(__builtin_bswap32(one) == 1 << 24 && __builtin_rotateright32(one, 1) == 1u << 31);
    int sum;
    CHECK(__builtin_add_overflow(0x7fffffff, one, &sum) && sum < 0);

    CHECK((half)2048 + (half)one == (half)2048);
    CHECK(16777216.0f + one == 16777216.0f && 16777216.0 + one == 16777217.0);
    CHECK((int)(-2.75f * one) == -2 && (float)(ulong)-one == 0x1p64f);
    CHECK(__builtin_fma(0x1p27 + one, 0x1p27 - one, -0x1p54) == -1.0);
    CHECK(__builtin_floorf(-0.5f * one) == -1 && __builtin_isnan((double)zero / zero));
    Pun pun = {one};
    CHECK(pun.bytes[2 + one] == 0x3f);

    int4 v = (int4)(1, 2, 3, 4) * one;
    v.wx = v.xw;
    v[id & 1] += 10;
    CHECK(v.x + v.y == 16 && v.w == 1 && (v > 3).z == 0 && (v > 3).x == -1);
    uchar3 three = (uchar3)(250, 251, 252) + (uchar3)(5 * one);
    CHECK(three.x == 255 && three.z == 1);

    Record record = records[id & 1];
    CHECK(record.tag == 'a' + (id & 1) && record.three.z == 3 + 3 * (id & 1));
    CHECK(names[id & 1][2] == (id & 1 ? 'e' : 'r'));
    CHECK(swapped((Pair){id, one}).b == id);
    Large large = {{0}};
    large.words[id % 40] = 21;
    CHECK(doubled(large).words[id % 40] == 42 && large.words[id % 40] == 21);

    CHECK(collatz_steps(26 + (id & 1)) == (id & 1 ? 111 : 10));
    int expected[] = {11, 10, 1100, 1000, 1000, -1};
    CHECK(falls_through(id % 6) == expected[id % 6]);

    tile[id] = id;
    if (id == 0)
        total = 0;
    __builtin_amdgcn_s_barrier();
    __sync_fetch_and_add(&total, tile[63 - id]);
    __builtin_amdgcn_s_barrier();
    CHECK(total == 2016);
    CHECK(__builtin_amdgcn_readfirstlane(id + 7) == 7);
    CHECK(__builtin_amdgcn_uicmp(id, 3, 36) == 7);
    CHECK(__builtin_amdgcn_read_exec() == -1UL);

#if __OPENCL_C_VERSION__ >= 200
    int *pointers[] = {&counter, &tile[5], &expected[1]};
    CHECK(through(pointers[id % 3]) == (id % 3 == 2 ? 10 : 5));
#endif

    out[id] = failed ? failed : PASSED;
}
