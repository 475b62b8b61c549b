"""The panels around the image. Each shows the workspace, and changes it only through edits."""
