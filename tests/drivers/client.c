// The least driver: it copies a file to 0x200000 on the GPU, and submits its first KiB as packets.
// It prints the errno of two submissions, and then the four dwords at 0x201000, once their fence has come.
// With a second argument, it does so in two threads of two processes, and tries bad calls too.

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ADDRESS = 0x200000, BYTES = 0x2000, FENCE = 0x1ff8 };
enum { EXPORT = 0x2d, CREATE = 0x40, MMAP = 0x41, SUBMIT = 0x44, MAP = 0x48, UNKNOWN = 0x7f };

static int call(int node, int number, void *argument, int bytes) {
    return ioctl(node, _IOC(_IOC_READ | _IOC_WRITE, 'd', number, bytes), argument) == 0 ? 0 : errno;
}

static void *drive(void *path) {
    int node = open("/dev/dri/renderD128", O_RDWR);
    uint64_t create[4] = {BYTES}, offset;
    call(node, CREATE, create, sizeof create);
    uint64_t map[] = {offset = create[0], 0xeull << 32 | 1, ADDRESS, 0, BYTES};
    call(node, MMAP, &offset, sizeof offset);
    call(node, MAP, map, sizeof map);
    uint32_t *words = (uint32_t *)mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, node, offset);
    if (words == MAP_FAILED || read(open((char *)path, O_RDONLY), words, BYTES) <= 0)
        exit(9);
    int errors[2];
    for (int at = 0; at < 2; at++) {
        uint64_t packets[] = {0, ADDRESS, 1024, 0}, chunk[] = {8ull << 32 | 1, (uintptr_t)packets};
        uint64_t fence = (uint64_t)FENCE << 32 | create[0], second[] = {2ull << 32 | 2, (uintptr_t)&fence};
        uint64_t chunks[] = {(uintptr_t)chunk, (uintptr_t)second}, submit[] = {0, 2, (uintptr_t)chunks};
        errors[at] = call(dup(node), SUBMIT, submit, sizeof submit);
    }
    alarm(60);
    while (((volatile uint32_t *)words)[FENCE / 4] != (errors[1] ? 1u : 2u))
        usleep(100);
    uint32_t *result = words + 0x400;
    dprintf(1, "%d %d: %u %u %u %u\n", errors[0], errors[1], result[0], result[1], result[2], result[3]);
    return NULL;
}

int main(int count, char **arguments) {
    if (count == 2)
        return drive(arguments[1]) != NULL;
    pid_t child = fork();
    pthread_t thread;
    pthread_create(&thread, NULL, drive, arguments[1]);
    drive(arguments[1]);
    pthread_join(thread, NULL);
    if (child != 0 && waitpid(child, NULL, 0) == child) {
        int node = open("/dev/dri/renderD128", O_RDWR);
        uint64_t create[4] = {BYTES};
        call(node, CREATE, create, sizeof create);
        uint32_t shared[3] = {(uint32_t)create[0]};
        call(node, EXPORT, shared, sizeof shared);
        int mapping = mmap(NULL, BYTES, PROT_READ, MAP_SHARED, shared[2], 0) == MAP_FAILED ? errno : 0;
        printf("bad calls: %d %d %d\n", call(node, CREATE, NULL, 32), call(node, UNKNOWN, &count, 4), mapping);
    }
    return 0;
}
