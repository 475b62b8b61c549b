; An installer for the current user. The build defines FILES, RUNTIME, ICON, SETUP, VERSION and KILOBYTES.

Target amd64-unicode
SetCompressor /SOLID lzma
SetCompressorDictSize 128 ; megabytes, enough to reach from one copy of GDAL or OpenBLAS to the other
RequestExecutionLevel user
ManifestDPIAware true
AllowSkipFiles off
ShowInstDetails nevershow
ShowUninstDetails nevershow

!include LogicLib.nsh
!include MUI2.nsh
!include WinVer.nsh

!define PROGRAM "$INSTDIR\BayesBrush.exe"
!define COMMAND "$INSTDIR\bin\bayesbrush.exe"
!define PYTHON "$INSTDIR\${RUNTIME}"
!define EARLIER "$INSTDIR\${RUNTIME}-earlier"
!define PROJECT "BayesBrush.Project"
!define CLASSES "Software\Classes"
!define OPEN_WITH "${CLASSES}\Applications\BayesBrush.exe"
!define LISTING "Software\Microsoft\Windows\CurrentVersion\Uninstall\BayesBrush"

Name "BayesBrush"
Caption "BayesBrush ${VERSION} Setup"
BrandingText "BayesBrush ${VERSION}"
OutFile "${SETUP}"
InstallDir "$LOCALAPPDATA\Programs\BayesBrush"
InstallDirRegKey HKCU "${LISTING}" InstallLocation

VIProductVersion "${VERSION}.0"
VIAddVersionKey ProductName "BayesBrush"
VIAddVersionKey FileDescription "BayesBrush Setup"
VIAddVersionKey FileVersion "${VERSION}"
VIAddVersionKey LegalCopyright "The BayesBrush contributors"

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_WELCOMEPAGE_TEXT "This installs BayesBrush ${VERSION} for you alone, so it needs no administrator.$\n$\n\
    It replaces any other version. Your projects and settings stay as they are."
!define MUI_FINISHPAGE_RUN
!define MUI_FINISHPAGE_RUN_FUNCTION Start
!define MUI_UNCONFIRMPAGE_TEXT_TOP "This removes BayesBrush. Your projects, results and settings stay."
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; Windows lets nobody write to a program that is running.
!macro WaitUntilClosed FILE
    ${DoWhile} ${FileExists} "${FILE}"
        ClearErrors
        FileOpen $0 "${FILE}" a
        ${IfNot} ${Errors}
            FileClose $0
            ${Break}
        ${EndIf}
        ${If} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "BayesBrush is running. Save your work, close it, and choose Retry." /SD IDCANCEL IDCANCEL`
            SetErrorLevel 2
            Quit
        ${EndIf}
    ${Loop}
!macroend

!macro ChangePath HOW
    ExecWait '"${PYTHON}\pythonw.exe" -I "${PYTHON}\path_entry.py" ${HOW} "$INSTDIR\bin"'
    SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=1000
!macroend

!macro AnnounceAssociations
    System::Call 'shell32::SHChangeNotify(i 0x08000000, i 0, p 0, p 0)'
!macroend

Var Unpacking

Function .onInit
    ${IfNot} ${AtLeastBuild} 17763
        MessageBox MB_ICONSTOP "BayesBrush needs Windows 10 (version 1809) or later." /SD IDOK
        Abort
    ${EndIf}
FunctionEnd

; As on a full disk. The version that was there goes on working.
Function .onInstFailed
    ${If} $Unpacking == yes
        SetOutPath "$INSTDIR"
        RMDir /r "${PYTHON}"
        Rename "${EARLIER}" "${PYTHON}"
    ${EndIf}
FunctionEnd

Function Start
    Exec '"${PROGRAM}"'
FunctionEnd

Section
    SetDetailsPrint textonly ; listing thousands of files would take longer than writing them
    !insertmacro WaitUntilClosed "${PROGRAM}"
    !insertmacro WaitUntilClosed "${COMMAND}"
    ; Set aside whole, so that no file of another version is left among the new ones.
    ${If} ${FileExists} "${PYTHON}\*"
        RMDir /r "${EARLIER}"
        ClearErrors
        Rename "${PYTHON}" "${EARLIER}"
        ${If} ${Errors}
            Abort "Another program is using ${PYTHON}. Close it, and try again."
        ${EndIf}
    ${EndIf}
    StrCpy $Unpacking yes
    SetOutPath "$INSTDIR"
    File /r "${FILES}/*"
    WriteUninstaller "$INSTDIR\Uninstall.exe"
    StrCpy $Unpacking no
    RMDir /r "${EARLIER}"

    ; The shortcuts start here, and so do the first dialogs for opening and saving.
    SetOutPath "$DOCUMENTS"
    CreateShortcut "$SMPROGRAMS\BayesBrush.lnk" "${PROGRAM}"
    ; To drop images on. An upgrade does not bring back one that was deleted.
    ReadRegStr $0 HKCU "${LISTING}" InstallLocation
    ${If} $0 != $INSTDIR
        CreateShortcut "$DESKTOP\BayesBrush.lnk" "${PROGRAM}"
    ${EndIf}

    WriteRegStr HKCU "${CLASSES}\.bbrush" "" "${PROJECT}"
    WriteRegStr HKCU "${CLASSES}\${PROJECT}" "" "BayesBrush project"
    WriteRegStr HKCU "${CLASSES}\${PROJECT}\DefaultIcon" "" '"${PROGRAM}",0'
    WriteRegStr HKCU "${CLASSES}\${PROJECT}\shell\open\command" "" '"${PROGRAM}" "%1"'
    WriteRegStr HKCU "${OPEN_WITH}\shell\open\command" "" '"${PROGRAM}" "%1"'
    !insertmacro AnnounceAssociations
    !insertmacro ChangePath add

    WriteRegStr HKCU "${LISTING}" DisplayName "BayesBrush"
    WriteRegStr HKCU "${LISTING}" DisplayVersion "${VERSION}"
    WriteRegStr HKCU "${LISTING}" DisplayIcon "${PROGRAM}"
    WriteRegStr HKCU "${LISTING}" Publisher "The BayesBrush contributors"
    WriteRegStr HKCU "${LISTING}" InstallLocation "$INSTDIR"
    WriteRegStr HKCU "${LISTING}" UninstallString '"$INSTDIR\Uninstall.exe"'
    WriteRegStr HKCU "${LISTING}" QuietUninstallString '"$INSTDIR\Uninstall.exe" /S'
    WriteRegDWORD HKCU "${LISTING}" EstimatedSize ${KILOBYTES}
    WriteRegDWORD HKCU "${LISTING}" NoModify 1
    WriteRegDWORD HKCU "${LISTING}" NoRepair 1
SectionEnd

; Only what was installed goes. Whatever else the user has put in the folder stays, and so does the folder.
Section Uninstall
    SetDetailsPrint textonly
    !insertmacro WaitUntilClosed "${PROGRAM}"
    !insertmacro WaitUntilClosed "${COMMAND}"
    !insertmacro ChangePath remove
    RMDir /r "${PYTHON}"
    RMDir /r "${EARLIER}"
    Delete "${PROGRAM}"
    Delete "${COMMAND}"
    Delete "$INSTDIR\Uninstall.exe"
    RMDir "$INSTDIR\bin"
    RMDir "$INSTDIR"
    Delete "$SMPROGRAMS\BayesBrush.lnk"
    Delete "$DESKTOP\BayesBrush.lnk"

    ReadRegStr $0 HKCU "${CLASSES}\.bbrush" ""
    ${If} $0 == "${PROJECT}"
        DeleteRegKey HKCU "${CLASSES}\.bbrush"
    ${EndIf}
    DeleteRegKey HKCU "${CLASSES}\${PROJECT}"
    DeleteRegKey HKCU "${OPEN_WITH}"
    DeleteRegKey HKCU "${LISTING}"
    !insertmacro AnnounceAssociations
SectionEnd
