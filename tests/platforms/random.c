// bcryptprimitives.dll, which Rust's standard library needs. Windows 10 has it, and Wine 8 does not.
#include <windows.h>
#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T count) {
  return RtlGenRandom(bytes, count);
}
