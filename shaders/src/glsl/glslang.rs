//! Calls glslang's C interface. The `glslang` crate's own wrapper gives no line numbers, and takes
//! no GLSL that a driver's SPIR-V could not express.

#![expect(unsafe_code, reason = "glslang is a C++ library")]

use std::ffi::{CStr, CString, c_char, c_int, c_void};

use glslang_sys as sys;

use crate::{Includer, Stage};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Vulkan,
    /// With no `#version`, it is 1.10.
    OpenGl,
    /// With no `#version`, it is that of ES 1.00.
    Es,
    /// OpenGL's at version 4.50, which is where glslang has many functions of extensions and of earlier versions.
    Extended,
}

pub enum Failure {
    Log(String),
    /// What has no SPIR-V.
    Untranslated(String),
}

const PREAMBLE: &CStr = c"#extension GL_GOOGLE_include_directive : enable\n";

/// What the callbacks share. glslang reads the results until its preprocessor ends.
struct Includes<'a, 'b> {
    includer: &'a mut Includer<'b>,
    #[expect(clippy::vec_box, reason = "glslang holds their addresses")]
    results: Vec<Box<(sys::glsl_include_result_t, CString, String)>>,
}

/// # Safety
///
/// `text` is null, or a C string.
unsafe fn copy(text: *const c_char) -> String {
    // SAFETY: as the caller promises.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) });
    text.unwrap_or_default().to_string_lossy().into_owned()
}

unsafe extern "C" fn include(
    context: *mut c_void,
    name: *const c_char,
    from: *const c_char,
    _: usize,
) -> *mut sys::glsl_include_result_t {
    // SAFETY: `compile` passes its `Includes`, which nothing else uses meanwhile, and glslang C strings.
    let (includes, name, from) = unsafe {
        (
            &mut *context.cast::<Includes<'_, '_>>(),
            copy(name),
            copy(from),
        )
    };
    // An empty name tells glslang that the text is an error.
    let (path, text) = match (includes.includer)(&name, Some(&*from).filter(|it| !it.is_empty())) {
        Ok(included) => (
            CString::new(included.path).unwrap_or_default(),
            included.text,
        ),
        Err(why) => (CString::default(), why),
    };
    let result = sys::glsl_include_result_t {
        header_name: path.as_ptr(),
        header_data: text.as_ptr().cast(),
        header_length: text.len(),
    };
    &raw mut includes.results.push_mut(Box::new((result, path, text))).0
}

extern "C" fn keep(_: *mut c_void, _: *mut sys::glsl_include_result_t) -> c_int {
    0
}

pub struct Compiled {
    /// The source after its preprocessor.
    pub expanded: String,
    /// The SPIR-V as it is declared.
    pub declared: Vec<u32>,
    /// The same, once glslang has given each variable that is used a place.
    pub mapped: Vec<u32>,
}

pub fn compile(
    text: &str,
    stage: Stage,
    dialect: Dialect,
    includer: &mut Includer<'_>,
) -> Result<Compiled, Failure> {
    use sys::{glslang_client_t as Client, glslang_target_language_t as Target};
    let failure = |why: &str| Failure::Log(why.into());
    glslang::Compiler::acquire().ok_or(failure("glslang cannot start"))?;
    let code = CString::new(text).map_err(|_| failure("GLSL cannot hold a zero byte"))?;
    let limits = glslang::limits::ResourceLimits::default();
    let mut includes = Includes {
        includer,
        results: Vec::new(),
    };
    let is_vulkan = dialect == Dialect::Vulkan;
    let rules = sys::glslang_messages_t::SPV_RULES | sys::glslang_messages_t::VULKAN_RULES;
    let input = sys::glslang_input_t {
        language: sys::glslang_source_t::GLSL,
        stage: match stage {
            Stage::Vertex => sys::glslang_stage_t::Vertex,
            Stage::Fragment => sys::glslang_stage_t::Fragment,
            Stage::Compute => sys::glslang_stage_t::Compute,
        },
        client: if is_vulkan {
            Client::Vulkan
        } else {
            Client::None
        },
        client_version: sys::glslang_target_client_version_t::Vulkan1_1,
        target_language: if is_vulkan {
            Target::SPIRV
        } else {
            Target::None
        },
        target_language_version: sys::glslang_target_language_version_t::SPIRV1_3,
        code: code.as_ptr(),
        default_version: if dialect == Dialect::Es { 100 } else { 110 },
        default_profile: sys::glslang_profile_t::None,
        force_default_version_and_profile: 0,
        forward_compatible: 0,
        messages: if is_vulkan {
            rules
        } else {
            sys::glslang_messages_t::DEFAULT
        },
        // `ResourceLimits` is a transparent wrapper of this type.
        resource: (&raw const limits).cast(),
        callbacks: sys::glsl_include_callbacks_t {
            include_system: Some(include),
            include_local: Some(include),
            free_include_result: Some(keep),
        },
        callbacks_ctx: (&raw mut includes).cast(),
    };
    // SAFETY: all that `input` points at outlives both handles, and each is deleted once, the
    // program before the shader that it borrows.
    unsafe {
        let shader = sys::glslang_shader_create(&input);
        let program = sys::glslang_program_create();
        let result = translate(&input, dialect, shader, program);
        sys::glslang_program_delete(program);
        sys::glslang_shader_delete(shader);
        result
    }
}

/// # Safety
///
/// `shader` is new and was made from `input`, and `program` is new.
unsafe fn translate(
    input: &sys::glslang_input_t,
    dialect: Dialect,
    shader: *mut sys::glslang_shader_t,
    program: *mut sys::glslang_program_t,
) -> Result<Compiled, Failure> {
    use sys::glslang_shader_options_t as Options;
    // SAFETY: the calls are in the order that glslang asks for, and each log is copied at once.
    unsafe {
        sys::glslang_shader_set_preamble(shader, PREAMBLE.as_ptr());
        sys::glslang_shader_set_options(
            shader,
            (Options::AUTO_MAP_BINDINGS | Options::AUTO_MAP_LOCATIONS).0,
        );
        let log = || Failure::Log(copy(sys::glslang_shader_get_info_log(shader)));
        if sys::glslang_shader_preprocess(shader, input) == 0 {
            return Err(log());
        }
        let expanded = copy(sys::glslang_shader_get_preprocessed_code(shader));
        let expanded = super::expanded::for_parser(&expanded, dialect).map_err(Failure::Log)?;
        let code = CString::new(&*expanded).map_err(|it| Failure::Log(it.to_string()))?;
        sys::glslang_shader_set_preprocessed_code(shader, code.as_ptr());
        if sys::glslang_shader_parse(shader, input) == 0 {
            return Err(log());
        }
        sys::glslang_program_add_shader(program, shader);
        if sys::glslang_program_link(program, input.messages.0) == 0 {
            return Err(Failure::Log(copy(sys::glslang_program_get_info_log(
                program,
            ))));
        }
        let declared = generate(program, input.stage)?;
        let mapped =
            (sys::glslang_program_map_io(program) != 0).then(|| generate(program, input.stage));
        let mapped = mapped.transpose()?.unwrap_or_else(|| declared.clone());
        Ok(Compiled {
            expanded,
            declared,
            mapped,
        })
    }
}

/// # Safety
///
/// `program` is linked, and has this stage.
unsafe fn generate(
    program: *mut sys::glslang_program_t,
    stage: sys::glslang_stage_t,
) -> Result<Vec<u32>, Failure> {
    // SAFETY: the options are flags and pointers, for which zeros mean none. glslang fills as many
    // words as it has counted.
    unsafe {
        let mut options = sys::glslang_spv_options_t {
            generate_debug_info: true,
            disable_optimizer: true,
            ..std::mem::zeroed()
        };
        sys::glslang_program_SPIRV_generate_with_options(program, stage, &mut options);
        let messages = copy(sys::glslang_program_SPIRV_get_messages(program));
        if let Some(missing) = messages.lines().find(|it| !it.starts_with("warning")) {
            return Err(Failure::Untranslated(missing.into()));
        }
        let mut words = vec![0; sys::glslang_program_SPIRV_get_size(program)];
        sys::glslang_program_SPIRV_get(program, words.as_mut_ptr());
        Ok(words)
    }
}
