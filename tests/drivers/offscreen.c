// Built as libEGL.so, this puts glmark2 on EGL's surfaceless platform, where Mesa uses a render
// node. Each frame that glmark2 probes is also appended to the file that FRAMES names.

#define _GNU_SOURCE
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES2/gl2.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(name) ((__typeof__(name) *)dlsym(dlopen("libEGL.so.1", RTLD_NOW), #name))

static EGLDisplay get_display(EGLenum platform, void *native, const EGLint *attributes) {
    return REAL(eglGetPlatformDisplay)(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
}

EGLBoolean eglChooseConfig(EGLDisplay display, const EGLint *wanted, EGLConfig *configs, EGLint size, EGLint *count) {
    EGLint attributes[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, EGL_OPENGL_ES2_BIT, EGL_NONE};
    return REAL(eglChooseConfig)(display, attributes, configs, size, count);
}

// The window only needs some visual of the X server's.
EGLBoolean eglGetConfigAttrib(EGLDisplay display, EGLConfig config, EGLint attribute, EGLint *value) {
    EGLBoolean result = REAL(eglGetConfigAttrib)(display, config, attribute, value);
    if (attribute == EGL_NATIVE_VISUAL_ID)
        *value = 0x21;
    if (attribute == EGL_SURFACE_TYPE)
        *value |= EGL_WINDOW_BIT;
    return result;
}

EGLSurface eglCreateWindowSurface(EGLDisplay display, EGLConfig config, EGLNativeWindowType window, const EGLint *wanted) {
    return eglCreatePbufferSurface(display, config, (EGLint[]){EGL_WIDTH, 1, EGL_HEIGHT, 1, EGL_NONE});
}

static void read_pixels(GLint x, GLint y, GLsizei width, GLsizei height, GLenum format, GLenum type, void *pixels) {
    static unsigned char frame[600][800][4];
    __typeof__(glReadPixels) *read = (void *)REAL(eglGetProcAddress)("glReadPixels");
    read(0, 0, 800, 600, GL_RGBA, GL_UNSIGNED_BYTE, frame);
    FILE *file = fopen(getenv("FRAMES"), "ab");
    if (!file || fwrite(frame, sizeof frame, 1, file) != 1 || fclose(file) != 0)
        abort();
    read(x, y, width, height, format, type, pixels);
}

__eglMustCastToProperFunctionPointerType eglGetProcAddress(const char *name) {
    void *ours = !strcmp(name, "glReadPixels")               ? read_pixels
                 : !strcmp(name, "eglGetPlatformDisplayEXT") ? get_display
                 : !strcmp(name, "eglChooseConfig")          ? eglChooseConfig
                 : !strcmp(name, "eglGetConfigAttrib")       ? eglGetConfigAttrib
                 : !strcmp(name, "eglCreateWindowSurface")   ? (void *)eglCreateWindowSurface
                                                             : NULL;
    return ours ? ours : REAL(eglGetProcAddress)(name);
}
