/* What Wine accepts and then forgets: DACLs, recovery actions and a service's dependencies. Nor has it volumes.
   CPython imports version.dll, so this copy gets into every Python process, and redirects those imports of pywin32.
   It also keeps Python's sockets on loopback. */
#include "ask.h"
#include <aclapi.h>
#include <sddl.h>
#include <winternl.h>

#define OWNER_AND_DACL (OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION)

/* A key's descriptor is kept in one of its values, so that it goes when the key does. */
#define KEY_OF(name) HKEY_LOCAL_MACHINE, name + wcslen(L"MACHINE\\"), L"LabSecurity"
#define OPEN_KEY L"O:SYD:(A;CI;KA;;;SY)(A;CI;KA;;;BA)(A;CI;KR;;;BU)"

static DWORD store_security(PCWSTR verb, PCWSTR name, PSECURITY_DESCRIPTOR descriptor) {
    Reply reply;
    WCHAR *sddl = NULL;
    if (descriptor)
        ConvertSecurityDescriptorToStringSecurityDescriptorW(descriptor, SDDL_REVISION_1, OWNER_AND_DACL, &sddl, NULL);
    DWORD error = verb ? ask(&reply, L"%ls" SEP L"%ls" SEP L"%ls", verb, name, sddl ? sddl : L"")
                       : RegSetKeyValueW(KEY_OF(name), REG_SZ, sddl, 2 * wcslen(sddl) + 2);
    LocalFree(sddl);
    return error;
}

static HANDLE WINAPI create_file(PCWSTR name, DWORD access, DWORD share, SECURITY_ATTRIBUTES *given, DWORD disposition,
                                 DWORD flags, HANDLE like) {
    if (!wcscmp(name, L"\\\\.\\C:")) name = L"C:\\windows\\win.ini";
    HANDLE file = CreateFileW(name, access, share, given, disposition, flags, like);
    DWORD error = GetLastError();
    if (file != INVALID_HANDLE_VALUE && disposition != OPEN_EXISTING && error != ERROR_ALREADY_EXISTS)
        store_security(L"created", name, given ? given->lpSecurityDescriptor : NULL);
    SetLastError(error);
    return file;
}

static BOOL WINAPI create_directory(PCWSTR name, SECURITY_ATTRIBUTES *given) {
    return CreateDirectoryW(name, given) && !store_security(L"created", name, given->lpSecurityDescriptor);
}

static DWORD WINAPI get_security(PCWSTR name, SE_OBJECT_TYPE type, SECURITY_INFORMATION parts, PSID *owner, PSID *group,
                                 PACL *dacl, PACL *sacl, PSECURITY_DESCRIPTOR *descriptor) {
    Reply reply;
    DWORD size = sizeof reply.buffer;
    PCWSTR sddl = reply.buffer;
    if (type == SE_REGISTRY_KEY) {
        if (RegGetValueW(KEY_OF(name), RRF_RT_REG_SZ, NULL, reply.buffer, &size) || !wcsstr(sddl, L"D:P"))
            sddl = OPEN_KEY;
    } else if (ask(&reply, L"security" SEP L"%ls", name)) {
        return reply.error;
    } else {
        sddl = text(&reply);
    }
    BOOL parsed = ConvertStringSecurityDescriptorToSecurityDescriptorW(sddl, SDDL_REVISION_1, descriptor, NULL);
    return parsed ? NO_ERROR : GetLastError();
}

static DWORD WINAPI set_security(PWSTR name, SE_OBJECT_TYPE type, SECURITY_INFORMATION parts, PSID owner, PSID group,
                                 PACL dacl, PACL sacl) {
    SECURITY_DESCRIPTOR descriptor;
    InitializeSecurityDescriptor(&descriptor, SECURITY_DESCRIPTOR_REVISION);
    if (parts & OWNER_SECURITY_INFORMATION) SetSecurityDescriptorOwner(&descriptor, owner, FALSE);
    if (parts & DACL_SECURITY_INFORMATION) SetSecurityDescriptorDacl(&descriptor, TRUE, dacl, FALSE);
    if (parts & PROTECTED_DACL_SECURITY_INFORMATION) descriptor.Control |= SE_DACL_PROTECTED;
    return store_security(type == SE_REGISTRY_KEY ? NULL : L"set_security", name, &descriptor);
}

/* The binding uses a service's handle only on the thread that opened it, and one at a time. */
static __thread WCHAR service_key[400];

static SC_HANDLE remembered(SC_HANDLE service, PCWSTR name) {
    if (service) wcscat(wcscpy(service_key, L"SYSTEM\\CurrentControlSet\\Services\\"), name);
    return service;
}

/* Wine's RPC mixes up handles when two threads make a process's first connection at once. So one is made, and kept. */
static SC_HANDLE WINAPI open_manager(PCWSTR machine, PCWSTR database, DWORD access) {
    static SRWLOCK lock;
    static SC_HANDLE kept;
    AcquireSRWLockExclusive(&lock);
    if (!kept) kept = OpenSCManagerW(NULL, NULL, SC_MANAGER_CONNECT);
    ReleaseSRWLockExclusive(&lock);
    return OpenSCManagerW(machine, database, access);
}

/* Wine never notices that a service's process has died. Here whoever next opens the service does. */
static void notice_crash(SC_HANDLE manager, PCWSTR name) {
    const DWORD set_status = 0x8000;
    SERVICE_STATUS_PROCESS before, after;
    DWORD size;
    SC_HANDLE service = OpenServiceW(manager, name, SERVICE_QUERY_STATUS | set_status);
    if (!service) return;
    QueryServiceStatusEx(service, SC_STATUS_PROCESS_INFO, (BYTE *)&before, sizeof before, &size);
    if (before.dwCurrentState != SERVICE_STOPPED && before.dwProcessId) {
        HANDLE process = OpenProcess(SYNCHRONIZE, FALSE, before.dwProcessId);
        BOOL dead = !process || WaitForSingleObject(process, 0) == WAIT_OBJECT_0;
        CloseHandle(process);
        QueryServiceStatusEx(service, SC_STATUS_PROCESS_INFO, (BYTE *)&after, sizeof after, &size);
        SERVICE_STATUS crashed = {SERVICE_WIN32_OWN_PROCESS, SERVICE_STOPPED, 0, ERROR_PROCESS_ABORTED};
        if (dead && !memcmp(&before, &after, sizeof before)) SetServiceStatus((void *)service, &crashed);
    }
    CloseServiceHandle(service);
}

static SC_HANDLE WINAPI open_service(SC_HANDLE manager, PCWSTR name, DWORD access) {
    notice_crash(manager, name);
    return remembered(OpenServiceW(manager, name, access), name);
}

static SC_HANDLE WINAPI create_service(SC_HANDLE manager, PCWSTR name, PCWSTR shown, DWORD access, DWORD type,
                                       DWORD start, DWORD errors, PCWSTR line, PCWSTR group, DWORD *tag, PCWSTR needs,
                                       PCWSTR account, PCWSTR password) {
    return remembered(
        CreateServiceW(manager, name, shown, access, type, start, errors, line, group, tag, needs, account, password),
        name);
}

static DWORD read_value(PCWSTR name, void *out, DWORD size) {
    return RegGetValueW(HKEY_LOCAL_MACHINE, service_key, name, RRF_RT_ANY, NULL, out, &size) ? 0 : size;
}

static BOOL WINAPI query_config(SC_HANDLE service, QUERY_SERVICE_CONFIGW *config, DWORD size, DWORD *needed) {
    static __thread WCHAR dependencies[1024];
    if (!QueryServiceConfigW(service, config, size, needed)) return FALSE;
    memset(dependencies, 0, sizeof dependencies);
    read_value(L"DependOnService", config->lpDependencies = dependencies, sizeof dependencies - 4);
    return TRUE;
}

typedef struct {
    SERVICE_FAILURE_ACTIONSW head;
    SC_ACTION actions[16];
} Recovery;

static BOOL WINAPI change_config2(SC_HANDLE service, DWORD level, SERVICE_FAILURE_ACTIONSW *given) {
    if (level == SERVICE_CONFIG_FAILURE_ACTIONS_FLAG) return TRUE;
    if (level != SERVICE_CONFIG_FAILURE_ACTIONS) return ChangeServiceConfig2W(service, level, given);
    if (!given->lpsaActions) return TRUE; /* which means "leave them as they are" */
    Recovery kept = {{.dwResetPeriod = given->dwResetPeriod, .cActions = given->cActions}};
    memcpy(kept.actions, given->lpsaActions, given->cActions * sizeof(SC_ACTION));
    return !RegSetKeyValueW(HKEY_LOCAL_MACHINE, service_key, L"FailureActions", REG_BINARY, &kept, sizeof kept);
}

static BOOL WINAPI query_config2(SC_HANDLE service, DWORD level, Recovery *out, DWORD size, DWORD *needed) {
    if (level != SERVICE_CONFIG_FAILURE_ACTIONS) return QueryServiceConfig2W(service, level, (BYTE *)out, size, needed);
    if (size < (*needed = sizeof *out)) return SetLastError(ERROR_INSUFFICIENT_BUFFER), FALSE;
    read_value(L"FailureActions", memset(out, 0, size), size);
    out->head.lpsaActions = out->actions;
    return TRUE;
}

static int WINAPI connect_to_loopback(SOCKET link, const struct sockaddr_in *to, int size) {
    Reply reply;
    WCHAR address[64] = L"an IPv6 address";
    if (to->sin_family == AF_INET ? to->sin_addr.s_net == 127 : IN6_IS_ADDR_LOOPBACK(&((SOCKADDR_IN6 *)to)->sin6_addr))
        return connect(link, (const struct sockaddr *)to, size);
    if (to->sin_family == AF_INET) InetNtopW(AF_INET, &to->sin_addr, address, ARRAYSIZE(address));
    ask(&reply, L"refused" SEP L"%ls", address);
    return WSASetLastError(WSAENETUNREACH), SOCKET_ERROR;
}

static int WINAPI resolve_without_dns(PCSTR name, PCSTR port, const ADDRINFOA *hints, ADDRINFOA **found) {
    Reply reply;
    IN6_ADDR unused;
    if (!name || !strcmp(name, "localhost") || inet_pton(strchr(name, ':') ? AF_INET6 : AF_INET, name, &unused) == 1)
        return getaddrinfo(name, port, hints, found);
    ask(&reply, L"refused" SEP L"%hs", name);
    return WSASetLastError(WSAHOST_NOT_FOUND), WSAHOST_NOT_FOUND;
}

static const struct { const char *library, *name; void *substitute; } substitutes[] = {
    {"kernel32", "CreateFileW", create_file},
    {"kernel32", "CreateDirectoryW", create_directory},
    {"advapi32", "GetNamedSecurityInfoW", get_security},
    {"advapi32", "SetNamedSecurityInfoW", set_security},
    {"advapi32", "OpenSCManagerW", open_manager},
    {"advapi32", "OpenServiceW", open_service},
    {"advapi32", "CreateServiceW", create_service},
    {"advapi32", "QueryServiceConfigW", query_config},
    {"advapi32", "ChangeServiceConfig2W", change_config2},
    {"advapi32", "QueryServiceConfig2W", query_config2},
    {"ws2_32", "connect", connect_to_loopback},
    {"ws2_32", "getaddrinfo", resolve_without_dns},
};

typedef struct {
    ULONG flags;
    UNICODE_STRING *path, *name;
    char *base;
} Loaded;

static void CALLBACK redirect_imports(ULONG reason, const Loaded *dll, void *unused) {
    PCWSTR name = dll->name->Buffer;
    if (reason != 1 || !wcsstr(name, L".pyd") || (wcsncmp(name, L"win32", 5) && wcscmp(name, L"_socket.pyd"))) return;
    IMAGE_NT_HEADERS *headers = (void *)(dll->base + ((IMAGE_DOS_HEADER *)dll->base)->e_lfanew);
    IMAGE_DATA_DIRECTORY table = headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IAT];
    void **imports = (void **)(dll->base + table.VirtualAddress);
    DWORD old;
    VirtualProtect(imports, table.Size, PAGE_READWRITE, &old);
    for (int n = 0; n < ARRAYSIZE(substitutes); n++) {
        void *real = GetProcAddress(GetModuleHandleA(substitutes[n].library), substitutes[n].name);
        for (int slot = 0; slot < table.Size / sizeof *imports; slot++)
            if (real && imports[slot] == real) imports[slot] = substitutes[n].substitute;
    }
    VirtualProtect(imports, table.Size, old, &old);
}

BOOL WINAPI DllMain(HINSTANCE self, DWORD reason, void *reserved) {
    void *cookie;
    NTSTATUS (WINAPI *subscribe)(ULONG, void *, void *, void **) =
        (void *)GetProcAddress(GetModuleHandleW(L"ntdll"), "LdrRegisterDllNotification");
    if (reason != DLL_PROCESS_ATTACH || !GetModuleHandleW(L"python312")) return TRUE;
    return !subscribe(0, redirect_imports, NULL, &cookie);
}
