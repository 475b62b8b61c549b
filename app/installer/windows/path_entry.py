"""`path_entry.py add|remove FOLDER` changes the user's PATH. NSIS would cut a long one off at 1,024 characters."""

import sys


def changed(path: str, folder: str, add: bool) -> str:
    """Every other entry stays just as it was written."""
    entries = path.split(";") if path else []
    others = [entry for entry in entries if entry.rstrip("\\").casefold() != folder.casefold()]
    if add:
        return path if others != entries else ";".join([*entries, folder])
    return ";".join(others)


if __name__ == "__main__" and sys.platform == "win32":
    import winreg

    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, "Environment") as key:
        try:
            path, kind = winreg.QueryValueEx(key, "Path")
        except FileNotFoundError:
            path, kind = "", winreg.REG_EXPAND_SZ
        winreg.SetValueEx(key, "Path", 0, kind, changed(path, sys.argv[2], add=sys.argv[1] == "add"))
