//! OpenCL's images and samplers, in IR as clang writes it. The values are PoCL's.

use wavestep::Chip;

use crate::project;
use crate::scenes::passes_on;

const KERNELS: &str = r#"
define amdgpu_kernel void @sample(ptr addrspace(4) %image, ptr addrspace(4) %sampler, float %x, ptr addrspace(1) %out) !kernel_arg_access_qual !0 !kernel_arg_base_type !1 {
  %place = insertelement <2 x float> <float 0.0, float 0.5>, float %x, i32 0
  %texel = call <4 x float> @_Z11read_imagef14ocl_image2d_ro11ocl_samplerDv2_f(ptr addrspace(4) %image, ptr addrspace(4) %sampler, <2 x float> %place)
  store <4 x float> %texel, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @copy(ptr addrspace(4) %from, ptr addrspace(4) %to) !kernel_arg_access_qual !2 !kernel_arg_base_type !3 {
  %sampler = call ptr addrspace(4) @__translate_sampler_initializer(i32 18)
  %texel = call <4 x i32> @_Z11read_imagei20ocl_image1d_array_ro11ocl_samplerDv2_i(ptr addrspace(4) %from, ptr addrspace(4) %sampler, <2 x i32> <i32 9, i32 1>)
  %width = call i32 @_Z15get_image_width21ocl_image1d_buffer_wo(ptr addrspace(4) %to)
  %type = call i32 @_Z27get_image_channel_data_type20ocl_image1d_array_ro(ptr addrspace(4) %from)
  %color = insertelement <4 x i32> %texel, i32 %type, i32 1
  %last = sub i32 %width, 1
  call void @_Z12write_imagei21ocl_image1d_buffer_woiDv4_i(ptr addrspace(4) %to, i32 %last, <4 x i32> %color)
  ret void
}

declare ptr addrspace(4) @__translate_sampler_initializer(i32)
declare <4 x float> @_Z11read_imagef14ocl_image2d_ro11ocl_samplerDv2_f(ptr addrspace(4), ptr addrspace(4), <2 x float>)
declare <4 x i32> @_Z11read_imagei20ocl_image1d_array_ro11ocl_samplerDv2_i(ptr addrspace(4), ptr addrspace(4), <2 x i32>)
declare void @_Z12write_imagei21ocl_image1d_buffer_woiDv4_i(ptr addrspace(4), i32, <4 x i32>)
declare i32 @_Z15get_image_width21ocl_image1d_buffer_wo(ptr addrspace(4))
declare i32 @_Z27get_image_channel_data_type20ocl_image1d_array_ro(ptr addrspace(4))

!0 = !{!"read_only", !"none", !"none", !"none"}
!1 = !{!"image2d_t", !"sampler_t", !"float", !"float4*"}
!2 = !{!"read_only", !"write_only"}
!3 = !{!"image1d_array_t", !"image1d_buffer_t"}
"#;

const CHIPS: [Chip; 2] = [Chip::Tahiti, Chip::Cypress];
const IMAGE: &str = "format = 'rgba32float', size = [2, 1], data = [4, 0, 0, 2,  8, 0, 0, 2]";

fn sample(image: &str, sampler: &str, x: f32, texel: &str) -> String {
    format!(
        "[[launch]]\nkernel = 'sample'\nglobal = [1]
         args = [{{ {image} }}, {{ {sampler} }}, {{ type = 'f32', value = {x} }}, {{ type = 'f32', expect = [{texel}] }}]\n"
    )
}

#[test]
fn a_sampler_that_is_an_argument_chooses_as_it_runs() {
    let cases = [
        (
            "normalized = false, filter = 'nearest'",
            0.9999,
            "4, 0, 0, 2",
        ),
        ("normalized = false, filter = 'nearest'", 1.0, "8, 0, 0, 2"),
        ("normalized = false", 0.75, "5, 0, 0, 2"),
        ("normalized = false, wrap = 'border'", 2.0, "4, 0, 0, 1"),
        ("wrap = 'repeat'", 1.125, "5, 0, 0, 2"),
        ("wrap = 'mirror', filter = 'nearest'", 1.25, "8, 0, 0, 2"),
    ];
    let launches = cases.map(|(sampler, x, texel)| sample(IMAGE, sampler, x, texel));
    passes_on(&project(KERNELS, &launches.concat()), &CHIPS);
}

#[test]
fn an_image_is_read_measured_and_written() {
    let launch = "[[launch]]\nkernel = 'copy'\nglobal = [1]\nargs = [
      { format = 'rgba8sint', size = [2, 1, 2], data = [0, 0, 0, 0,  0, 0, 0, 0,  0, 0, 0, 0,  -1, 2, -3, 4] },
      { format = 'rgba16sint', size = [2], expect = [0, 0, 0, 0,  -1, 0x10d7, -3, 4] },
    ]";
    let folder = project(KERNELS, launch);
    passes_on(&folder, &CHIPS);
    folder.wavestep("run l.toml --out o").exits(0);
    assert!(folder.path("o/0/arg1.npy").is_file());
}

#[test]
fn an_argument_of_the_wrong_kind_is_named() {
    let linear = "filter = 'linear'";
    for (image, sampler, message) in [
        (
            "type = 'f32', count = 4",
            linear,
            "is an image, but the launch gives a buffer",
        ),
        (
            IMAGE,
            "type = 'u64', value = 18",
            "is a sampler, but the launch gives one u64",
        ),
        (
            IMAGE,
            "normalized = false, wrap = 'repeat'",
            "OpenCL has no such sampler",
        ),
        (
            "format = 'r8unorm', size = [1], dimension = '3d'",
            linear,
            "the kernel's image is 2d, not 3d",
        ),
        (
            "format = 'r8unorm', size = [1], mip = 'linear'",
            linear,
            "`mip`",
        ),
    ] {
        let folder = project(KERNELS, &sample(image, sampler, 0.0, "0, 0, 0, 0"));
        folder.wavestep("run l.toml").exits(2).says(message);
    }
}
