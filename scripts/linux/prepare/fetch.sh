# shellcheck shell=bash
# Verified downloads into /opt/kubehatch/NAME-VERSION, side by side.

background=()

in_background() {
  as_job "$@" 8>&- 9>&- &
  background+=($!)
}

# A job may have jobs of its own, and cannot wait for its siblings.
as_job() {
  background=()
  "$@"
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
  error=$(curl ${MIRROR_CA:+--cacert values/MIRROR_CA} ${MIRROR_LOGIN:+--header @values/MIRROR_LOGIN} \
    --fail --silent --show-error --location --retry 3 --connect-timeout 20 --output "$2" "$1" 2>&1) ||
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
  rm -rf "$folder.new"
  install -dm 755 /opt/kubehatch "$folder.new"
  if [[ -f $INBOX/$1-$2 ]]; then
    say "installing $1 $2"
    cp "$INBOX/$1-$2.sums" "$name.sums"
    # It stays in the inbox too, in case this step is cut short.
    ln "$INBOX/$1-$2" "$folder.new/$name" 2>/dev/null || cp "$INBOX/$1-$2" "$folder.new/$name"
  else
    say "downloading $url"
    download "$checksum_url" "$name.sums"
    download "$url" "$folder.new/$name"
  fi
  expected=$(published_digest "${url##*/}" <"$name.sums")
  # openssl is several times quicker, but a host may not have it yet.
  actual=$(openssl dgst -sha256 -r "$folder.new/$name" 2>/dev/null || sha256sum "$folder.new/$name")
  if [[ ${actual%% *} != "${expected,,}" ]]; then
    rm -rf "$folder.new"
    fail "wrong checksum for $url: it is ${actual%% *}, but $checksum_url says ${expected:-nothing about it}"
  fi
  case $url in
    *.tar.gz | *.tgz)
      mv "$folder.new/$name" "$folder.new/.archive"
      tar --extract --gzip --no-same-owner --blocking-factor 2048 --file "$folder.new/.archive" --directory "$folder.new"
      rm "$folder.new/.archive"
      ;;
    *) chmod 755 "$folder.new/$name" ;;
  esac
  find "$folder.new" ! -type l -exec sync {} +
  mv "$folder.new" "$folder"
}

fetch_programs() {
  local i
  for ((i = 0; i < ${#DOWNLOADS[@]}; i += 4)); do in_background fetch "${DOWNLOADS[@]:i:4}"; done
  await_background
}

folder_of() {
  local i
  for ((i = 0; i < ${#DOWNLOADS[@]}; i += 4)); do
    [[ ${DOWNLOADS[i]} != "$1" ]] || echo "/opt/kubehatch/$1-${DOWNLOADS[i + 1]}"
  done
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
