#include "tuner/inspect/disassembler.h"

#include <inttypes.h>
#include <pthread.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/library.h"
#include "tuner/inspect/elf.h"

static struct {
    void *(*create)(const char *triple, const char *cpu, void *, int, void *, void *);
    size_t (*decode)(void *, const char *bytes, uint64_t size, uint64_t address, char *, size_t);
    void (*dispose)(void *);
} llvm;

static pthread_once_t opened = PTHREAD_ONCE_INIT;
static kg_outcome outcome;

static void open_llvm(void) {
    void (*initialisers[3])(void);
    const char *const files[] = {"libLLVM-22.so", "libLLVM-21.so", "libLLVM-20.so", NULL};
    const kg_symbol symbols[] = {{"LLVMInitializeAMDGPUTargetInfo", &initialisers[0]},
                                 {"LLVMInitializeAMDGPUTargetMC", &initialisers[1]},
                                 {"LLVMInitializeAMDGPUDisassembler", &initialisers[2]},
                                 {"LLVMCreateDisasmCPU", &llvm.create},
                                 {"LLVMDisasmInstruction", &llvm.decode},
                                 {"LLVMDisasmDispose", &llvm.dispose},
                                 {0}};
    kg_outcome_keep(&outcome, kg_library_open("LLVM 20 or later", files, symbols));
    for (int i = 0; i < KG_COUNT(initialisers) && outcome.status == KGEN_OK; i++)
        initialisers[i]();
}

kgen_status kg_amd_disassemble(kg_bytes code, const char *arch, kg_instruction_visitor *visit,
                               void *context) {
    void *decoder;
    pthread_once(&opened, open_llvm);
    KG_TRY(kg_outcome_repeat(&outcome));
    KG_KEEP(decoder, llvm.create("amdgcn-amd-amdhsa", arch, NULL, 0, NULL, NULL));
    for (size_t at = 0; at < code.size;) {
        char text[256];
        size_t length = llvm.decode(decoder, code.data + at, code.size - at, at, text, sizeof text);
        visit(context, at, length ? text + strspn(text, " \t") : "(not an instruction)");
        at += length ? length : sizeof(uint32_t);
    }
    llvm.dispose(decoder);
    return KGEN_OK;
}

static void write_instruction(void *out, uint64_t address, const char *text) {
    fprintf(out, "%6" PRIx64 "  %s\n", address, text);
}

static kgen_status run_nvdisasm(int cubin, int output) {
    char *const words[] = {"nvdisasm", "--print-code", "/dev/stdin", NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, cubin, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    pid_t child;
    int ending = -1, error = posix_spawnp(&child, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error)
        return kg_fail(KGEN_ERROR_UNAVAILABLE, "nvdisasm, of the CUDA toolkit, is needed: %s",
                       strerror(error));
    waitpid(child, &ending, 0);
    bool reader_left = WIFSIGNALED(ending) && WTERMSIG(ending) == SIGPIPE;
    return ending == 0 || reader_left ? KGEN_OK : kg_fail(KGEN_ERROR_SYSTEM, "nvdisasm failed");
}

kgen_status kg_write_disassembly(FILE *out, kg_bytes binary, const char *entry,
                                 const kg_target *target) {
    kg_bytes code;
    if (target->vendor == KG_VENDOR_CPU)
        return kg_invalid("the CPU target has no disassembly; name a GPU with --arch");
    if (target->vendor == KG_VENDOR_AMD)
        return kg_elf_function(binary, entry, &code)
                   ? kg_amd_disassemble(code, target->arch, write_instruction, out)
                   : kg_fail(KGEN_ERROR_COMPILE, "the binary has no kernel %s", entry);
    fflush(out);
    int cubin = memfd_create("cubin", MFD_CLOEXEC);
    kgen_status status = write(cubin, binary.data, binary.size) == (ssize_t)binary.size
                             ? run_nvdisasm(cubin, fileno(out))
                             : kg_fail(KGEN_ERROR_SYSTEM, "cannot pass nvdisasm the binary: %m");
    close(cubin);
    return status;
}
