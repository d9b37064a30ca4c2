// Preloaded into a program, this shows it an emulated render node in place of /dev/dri.
//
// The node is a plain file that holds the GPU's memory, so mmap, dup and close need no wrapper.
// Each ioctl on it goes to the server in src/, which asks back for the memory that it points to.
// This is C because it replaces variadic functions, and must agree with the host's struct stat.

#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/un.h>
#include <unistd.h>

// The function of this name that the program would have called.
#define NEXT(name)                                                                                 \
    ({                                                                                             \
        static __typeof__(name) *next;                                                             \
        if (!__atomic_load_n(&next, __ATOMIC_RELAXED))                                             \
            __atomic_store_n(&next, dlsym(RTLD_NEXT, #name), __ATOMIC_RELAXED);                    \
        __atomic_load_n(&next, __ATOMIC_RELAXED);                                                  \
    })

// What the server asks for. See src/caller.rs.
enum { DONE, READ, WRITE, OPEN, IDENTIFY };

// The server's folder, which has its socket and its own /dev/dri and /sys/dev/char.
static char folder[sizeof((struct sockaddr_un *)0)->sun_path - sizeof "/socket"];
static unsigned long long node_device, node_inode;

// The variable is "DEVICE INODE FOLDER". It is copied, since a program may clear its environment.
__attribute__((constructor)) static void find_server(void) {
    const char *server = getenv("WAVESTEP_NODE");
    int start = 0;
    if (server && sscanf(server, "%llu %llu %n", &node_device, &node_inode, &start) == 2)
        snprintf(folder, sizeof folder, "%s", server + start);
}

static bool is_within(const char *path, const char *top) {
    size_t length = strlen(top);
    return strncmp(path, top, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

static const char *redirect(const char *path, char moved[PATH_MAX]) {
    bool is_ours = *folder && path &&
                   (is_within(path, "/dev/dri") || is_within(path, "/sys/dev/char/226:128"));
    return is_ours && snprintf(moved, PATH_MAX, "%s%s", folder, path) < PATH_MAX ? moved : path;
}

#define MOVED(path) redirect(path, (char[PATH_MAX]){""})
#define IS_NODE(status) (*folder && (status)->st_dev == node_device && (status)->st_ino == node_inode)

// Each opening of the node is a client, whose number is its file offset. So dup and fork share it.
// The lock on that byte lasts until it is closed and unmapped, which tells the server.
static int number_client(int fd, bool is_redirected) {
    struct stat64 status;
    if (fd < 0 || !is_redirected || NEXT(fstat64)(fd, &status) != 0 || !IS_NODE(&status))
        return fd;
    uint64_t client = 0;
    bool is_drawn = getrandom(&client, sizeof client, 0) == sizeof client;
    struct flock64 lock = {.l_type = F_RDLCK, .l_start = client >> 2, .l_len = 1};
    if (is_drawn && fcntl64(fd, F_OFD_SETLK, &lock) == 0 && lseek64(fd, lock.l_start, SEEK_SET) >= 0)
        return fd;
    close(fd);
    return -1;
}

#define OPENS(call)                                                                                \
    {                                                                                              \
        const char *moved = MOVED(path);                                                           \
        return number_client(call, moved != path);                                                 \
    }

#define MODE                                                                                       \
    ({                                                                                             \
        va_list rest;                                                                              \
        va_start(rest, flags);                                                                     \
        mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0; \
        va_end(rest);                                                                              \
        mode;                                                                                      \
    })

// The node must never be cut short, since all clients' memory is in it.
#define FLAGS (moved == path ? flags : flags & ~O_TRUNC)

int open(const char *path, int flags, ...) OPENS(NEXT(open)(moved, FLAGS, MODE))
int open64(const char *path, int flags, ...) OPENS(NEXT(open64)(moved, FLAGS, MODE))
int openat(int at, const char *path, int flags, ...) OPENS(NEXT(openat)(at, moved, FLAGS, MODE))
int openat64(int at, const char *path, int flags, ...) OPENS(NEXT(openat64)(at, moved, FLAGS, MODE))
int __open_2(const char *path, int flags) OPENS(NEXT(__open_2)(moved, FLAGS))
int __open64_2(const char *path, int flags) OPENS(NEXT(__open64_2)(moved, FLAGS))

FILE *fopen(const char *path, const char *mode) { return NEXT(fopen)(MOVED(path), mode); }
FILE *fopen64(const char *path, const char *mode) { return NEXT(fopen64)(MOVED(path), mode); }
DIR *opendir(const char *path) { return NEXT(opendir)(MOVED(path)); }
int access(const char *path, int mode) { return NEXT(access)(MOVED(path), mode); }
char *realpath(const char *path, char *out) { return NEXT(realpath)(MOVED(path), out); }

ssize_t readlink(const char *path, char *out, size_t size) {
    return NEXT(readlink)(MOVED(path), out, size);
}

ssize_t __readlink_chk(const char *path, char *out, size_t size, size_t room) {
    return NEXT(__readlink_chk)(MOVED(path), out, size, room);
}

char *__realpath_chk(const char *path, char *out, size_t room) {
    return NEXT(__realpath_chk)(MOVED(path), out, room);
}

// Shows the node as character device 226:128.
#define STATS(call)                                                                                \
    {                                                                                              \
        int result = call;                                                                         \
        if (result == 0 && IS_NODE(status)) {                                                      \
            status->st_mode = S_IFCHR | 0666;                                                      \
            status->st_rdev = makedev(226, 128);                                                   \
        }                                                                                          \
        return result;                                                                             \
    }

int stat(const char *path, struct stat *status) STATS(NEXT(stat)(MOVED(path), status))
int stat64(const char *path, struct stat64 *status) STATS(NEXT(stat64)(MOVED(path), status))
int fstat(int fd, struct stat *status) STATS(NEXT(fstat)(fd, status))
int fstat64(int fd, struct stat64 *status) STATS(NEXT(fstat64)(fd, status))

// The kernel checks the program's pointers for us: a bad one fails with EFAULT.
static bool transfer(int server, bool sends, const void *start, size_t size) {
    for (char *at = (char *)start; size > 0;) {
        ssize_t done = sends ? send(server, at, size, MSG_NOSIGNAL) : recv(server, at, size, 0);
        if (done == 0 || (done < 0 && errno != EINTR))
            return false;
        at += done > 0 ? done : 0;
        size -= done > 0 ? done : 0;
    }
    return true;
}

// Does what the server asks until it is done, and returns its errno.
static int obey(int server) {
    for (struct { uint64_t kind, value, size; } ask; transfer(server, false, &ask, sizeof ask);) {
        char path[PATH_MAX] = "";
        struct stat64 status;
        int64_t answer;
        switch (ask.kind) {
        case DONE:
            return ask.value;
        case READ:
        case WRITE:
            if (!transfer(server, ask.kind == READ, (void *)(uintptr_t)ask.value, ask.size))
                return EFAULT;
            continue;
        case OPEN:
            if (ask.size >= sizeof path || !transfer(server, false, path, ask.size))
                return ENODEV;
            // It only stands for a buffer, so mapping it must fail and not give zeros.
            answer = NEXT(open64)(path, O_WRONLY | O_CLOEXEC);
            break;
        default:
            answer = NEXT(fstat64)(ask.value, &status) == 0 ? (int64_t)status.st_ino : -1;
        }
        if (!transfer(server, true, &answer, sizeof answer))
            break;
    }
    return ENODEV;
}

// A connection for each call leaves nothing for threads or forks to share.
static int call_server(int fd, unsigned long request, void *argument) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/socket", folder);
    uint64_t call[] = {lseek64(fd, 0, SEEK_CUR), (uint32_t)request, (uintptr_t)argument};
    int server = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (server < 0)
        return errno;
    int error = ENODEV;
    if (connect(server, (struct sockaddr *)&address, sizeof address) != 0)
        error = errno == EINTR ? EINTR : ENODEV;
    else if (transfer(server, true, call, sizeof call))
        error = obey(server);
    close(server);
    return error;
}

int ioctl(int fd, unsigned long request, ...) {
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    struct stat64 status;
    if (_IOC_TYPE(request) != 'd' || NEXT(fstat64)(fd, &status) != 0 || !IS_NODE(&status))
        return NEXT(ioctl)(fd, request, argument);
    int error = call_server(fd, request, argument);
    if (error != 0)
        errno = error;
    return error != 0 ? -1 : 0;
}
