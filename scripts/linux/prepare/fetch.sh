# shellcheck shell=bash
# Verified downloads into /opt/kubehatch/NAME-VERSION, side by side.

background=()

in_background() {
  "$@" 9>&- &
  background+=($!)
}

# Each job reports its own failure.
await_background() {
  local job failed=0
  for job in "${background[@]}"; do wait "$job" || failed=1; done
  background=()
  ((!failed)) || exit 1
}

download() {
  local error
  error=$(curl --fail --silent --show-error --location --retry 3 --connect-timeout 20 --output "$2" "$1" 2>&1) ||
    fail "cannot download $1: ${error##*$'\n'}"
}

# Publishers write a bare digest, or a digest and a file name on each line. runc wraps those in a PGP signature.
published_digest() {
  tr -d '\r*' | awk -v file="$1" 'length($1) == 64 && $1 !~ /[^0-9a-fA-F]/ && (NF == 1 || $2 == file) {print $1}'
}

# fetch NAME VERSION URL CHECKSUM_URL
fetch() {
  local name=$1 folder=/opt/kubehatch/$1-$2 url=$3 checksum_url=$4 expected actual
  [[ ! -d $folder ]] || return 0
  say "downloading $url"
  rm -rf "$folder.new"
  install -dm 755 /opt/kubehatch "$folder.new"
  download "$checksum_url" "$name.sums"
  download "$url" "$folder.new/$name"
  expected=$(published_digest "${url##*/}" <"$name.sums")
  actual=$(openssl dgst -sha256 -r "$folder.new/$name")
  if [[ ${actual%% *} != "${expected,,}" ]]; then
    rm -rf "$folder.new"
    fail "wrong checksum for $url: it is ${actual%% *}, but $checksum_url says ${expected:-nothing about it}"
  fi
  case $url in
    *.tar.gz | *.tgz)
      mv "$folder.new/$name" "$folder.new/.archive"
      tar --extract --gzip --no-same-owner --file "$folder.new/.archive" --directory "$folder.new"
      rm "$folder.new/.archive"
      ;;
    *) chmod 755 "$folder.new/$name" ;;
  esac
  sync --file-system "$folder.new"
  mv "$folder.new" "$folder"
}

# The kubelet is left out: it changes only when the node joins or is upgraded.
link_programs() {
  local i folder
  install -dm 755 /opt/cni /opt/cni/bin
  for ((i = 0; i < ${#DOWNLOADS[@]}; i += 4)); do
    folder=/opt/kubehatch/${DOWNLOADS[i]}-${DOWNLOADS[i + 1]}
    case ${DOWNLOADS[i]} in
      kubelet) ;;
      containerd) ln -sft /usr/local/bin "$folder"/bin/* ;;
      cni-plugins) cp --link --force --target-directory /opt/cni/bin "$folder"/* ;;
      *) ln -sft /usr/local/bin "$folder"/* ;;
    esac
  done
}
