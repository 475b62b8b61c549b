/* Runs `python -I -m bayesbrush_app ARGUMENTS` inside this process, so that the taskbar, the Task Manager and "Open
 * with" all show BayesBrush, and not Python. RUNTIME is Python's folder, from this program's own.
 * It uses no C library, so it brings no other licence with it. */

#include <windows.h>

#define LONGEST_PATH 32768
#define OUR_WORDS 4

static WCHAR joined[LONGEST_PATH + MAX_PATH];

static WCHAR *in_runtime(const WCHAR *name)
{
    WCHAR *path = HeapAlloc(GetProcessHeap(), HEAP_GENERATE_EXCEPTIONS, LONGEST_PATH * sizeof(WCHAR));
    DWORD end = GetModuleFileNameW(NULL, joined, LONGEST_PATH);
    while (end > 0 && joined[end - 1] != L'\\')
        end--;
    lstrcpyW(joined + end, RUNTIME L"\\");
    lstrcatW(joined, name);
    GetFullPathNameW(joined, LONGEST_PATH, path, NULL);
    return path;
}

static void fail(void)
{
    static const char sentence[] = "BayesBrush could not start, as a part of it is missing or damaged. Install it again.\n";
    DWORD written;
    if (!WriteFile(GetStdHandle(STD_ERROR_HANDLE), sentence, sizeof sentence - 1, &written, NULL))
        MessageBoxA(NULL, sentence, "BayesBrush", MB_ICONERROR);
    ExitProcess(1);
}

void start(void)
{
    int count;
    WCHAR **given = CommandLineToArgvW(GetCommandLineW(), &count);
    WCHAR **words = HeapAlloc(GetProcessHeap(), HEAP_GENERATE_EXCEPTIONS, (count + OUR_WORDS) * sizeof(WCHAR *));
    /* Python finds its library by the first word, and starts a local cluster's workers with it. */
    words[0] = in_runtime(L"python.exe");
    words[1] = L"-I";
    words[2] = L"-m";
    words[3] = L"bayesbrush_app";
    for (int place = 1; place < count; place++)
        words[OUR_WORDS + place - 1] = given[place];

    /* Extensions find Microsoft's runtime there, as they would beside python.exe. */
    AddDllDirectory(in_runtime(L""));
    HMODULE python = LoadLibraryExW(in_runtime(L"python311.dll"), NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    int (*run)(int, WCHAR **) = python ? (void *)GetProcAddress(python, "Py_Main") : NULL;
    if (!run)
        fail();
    ExitProcess(run(OUR_WORDS + count - 1, words));
}
