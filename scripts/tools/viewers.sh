# What reports are opened with: Chromium and its driver, LibreOffice, Poppler and xmllint. Programs on PATH
# are used as they are; missing ones come from the system's packages, which takes root or sudo.
missing=()
for need in chromium:chromium soffice:libreoffice-writer pdftoppm:poppler-utils xmllint:libxml2-utils; do
  command -v "${need%:*}" >/dev/null || missing+=("${need#*:}")
done
if [ ${#missing[@]} -gt 0 ]; then
  as_root=(env DEBIAN_FRONTEND=noninteractive)
  [ "$(id -u)" -eq 0 ] || as_root=(sudo "${as_root[@]}")
  { "${as_root[@]}" apt-get update -qq &&
    "${as_root[@]}" apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null; } ||
    { echo "The tests need these packages: ${missing[*]}" >&2; exit 1; }
fi
npm install --silent --prefix "$MUSTER_TOOLS/viewers" playwright-core@1.64.1
