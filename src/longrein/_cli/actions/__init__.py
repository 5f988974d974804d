"""`verify --github`: a verification as a step of GitHub Actions."""
