/* How a stand-in DLL asks the test process: one loopback connection a call, UTF-16 fields parted by U+001F.
   A reply starts with an error number. */
#define _WIN32_WINNT 0x0A00
#include <winsock2.h>
#include <ws2tcpip.h>
#include <windows.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

#define EXPORT __declspec(dllexport)
#define SEP L"\x1f"
#define MOST 65536

typedef struct {
    DWORD error;
    WCHAR *rest;
    WCHAR buffer[MOST];
} Reply;

static inline WCHAR *text(Reply *reply) {
    WCHAR *field = reply->rest, *end = wcschr(field, SEP[0]);
    reply->rest = end ? end + 1 : field + wcslen(field);
    if (end) *end = 0;
    return field;
}

static inline DWORD number(Reply *reply) { return wcstoul(text(reply), NULL, 10); }

static inline DWORD ask(Reply *reply, const WCHAR *format, ...) {
    struct sockaddr_in server = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    WSADATA unused;
    va_list arguments;
    int got = 0, more;
    UINT port = GetPrivateProfileIntW(L"lab", L"port", 0, L"C:\\windows\\lab.ini");
    if (!port) abort();
    va_start(arguments, format);
    int length = _vsnwprintf(reply->buffer, MOST, format, arguments);
    va_end(arguments);
    WSAStartup(MAKEWORD(2, 2), &unused);
    SOCKET link = WSASocketW(AF_INET, SOCK_STREAM, 0, NULL, 0, WSA_FLAG_NO_HANDLE_INHERIT);
    server.sin_port = htons(port);
    if (length < 0 || connect(link, (struct sockaddr *)&server, sizeof server)) abort();
    send(link, (char *)reply->buffer, 2 * length, 0);
    shutdown(link, SD_SEND);
    while ((more = recv(link, (char *)reply->buffer + got, 2 * (MOST - 1) - got, 0)) > 0) got += more;
    closesocket(link);
    if (!got) abort();
    reply->buffer[got / 2] = 0;
    reply->rest = reply->buffer;
    return reply->error = number(reply);
}
