/* HNS. The caller owns the reply, and frees it with CoTaskMemFree. */
#include "ask.h"
#include <objbase.h>

EXPORT HRESULT WINAPI HNSCall(PCWSTR method, PCWSTR path, PCWSTR body, PWSTR *answer) {
    Reply reply;
    if (!method || !path || !body) return E_POINTER;
    if (ask(&reply, L"hns" SEP L"%ls" SEP L"%ls" SEP L"%ls", method, path, body)) return reply.error;
    *answer = wcscpy(CoTaskMemAlloc(2 * (wcslen(reply.rest) + 1)), reply.rest);
    return S_OK;
}
