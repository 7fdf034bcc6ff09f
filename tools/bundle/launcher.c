/* winnode.exe is the interpreter itself, so a service is one process and its exit code is winnode's. */
#include <stdlib.h>
#include <string.h>
#include <windows.h>

__declspec(dllimport) int Py_Main(int argc, wchar_t **argv);

int wmain(int argc, wchar_t **argv) {
    static wchar_t self[32768];
    wchar_t *fixed[] = {self, L"-I", L"-B", L"-X", L"utf8", L"-m", L"winnode"};
    int count = ARRAYSIZE(fixed) + argc - 1;
    wchar_t **all = calloc(count + 1, sizeof *all);
    if (!all || !GetModuleFileNameW(NULL, self, ARRAYSIZE(self)))
        return 1;
    memcpy(all, fixed, sizeof fixed);
    memcpy(all + ARRAYSIZE(fixed), argv + 1, (argc - 1) * sizeof *all);
    SetDllDirectoryW(L""); /* no DLL comes from the working directory */
    return Py_Main(count, all);
}
