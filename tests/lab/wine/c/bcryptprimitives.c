/* Rust's runtime, and so cryptography, needs ProcessPrng, which Wine 8 lacks. */
#include <windows.h>

BOOLEAN WINAPI SystemFunction036(PVOID, ULONG);

__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE out, SIZE_T size) {
    return size <= MAXLONG && SystemFunction036(out, size);
}
