# shellcheck shell=bash
# What the workstation delivers: the questions that tell it what to send, and where that then lies.

INBOX=/var/cache/kubehatch

delivered_image() {
  local name=${1//\//+}
  echo "$INBOX/${name//:/=}"
}

is_delivered() { [[ -f $INBOX/for-$STAMP ]]; }

# Only kubeadm knows the images, so a host that lacks it is asked for those again.
ask_for_files() {
  local i
  # What is there may have been cut short.
  rm -rf "$INBOX"
  install -dm 700 "$INBOX"
  touch "$INBOX/for-$STAMP"
  for ((i = 0; i < ${#DOWNLOADS[@]}; i += 4)); do
    [[ -d /opt/kubehatch/${DOWNLOADS[i]}-${DOWNLOADS[i + 1]} ]] || echo "file=${DOWNLOADS[i]}-${DOWNLOADS[i + 1]}"
  done
  [[ -z $(missing_packages) ]] || echo "packages=$(distribution)"
  if [[ -d $(folder_of kubeadm) ]]; then ask_for_images; else echo ask=images; fi
}

ask_for_images() {
  local i
  for ((i = 0; i < ${#DOWNLOADS[@]}; i += 4)); do [[ ${DOWNLOADS[i]} != kubeadm ]] || fetch "${DOWNLOADS[@]:i:4}"; done
  find_missing_images
  sed 's/^/image=/' missing-images
  cp wanted-images missing-images "$INBOX"
}

# The preparation that follows the question need not work out the answer again. A later one must, so this takes it.
recall() { is_delivered && mv "$INBOX/$1" . 2>/dev/null; }

unpack_deliveries() {
  local i image
  for ((i = 0; i < ${#DOWNLOADS[@]}; i += 4)); do
    [[ ! -f $INBOX/${DOWNLOADS[i]}-${DOWNLOADS[i + 1]} ]] || in_background fetch "${DOWNLOADS[@]:i:4}"
  done
  if recall missing-images; then
    while read -r image; do
      [[ ! -f $(delivered_image "$image") ]] || in_background install_image "$image"
    done <missing-images
  fi
  await_background
  rm -rf "$INBOX"
}

# apt is shown them as its only repository, for this step alone. dnf takes files, and needs no repository for them.
use_delivered_packages() {
  local name folder=$INBOX/packages.d rpms=()
  [[ -f $INBOX/packages ]] || return 0
  mkdir -p "$folder"/{lists/partial,none}
  tar --extract --no-same-owner --file "$INBOX/packages" --directory "$folder"
  if [[ -f $folder/Packages ]]; then
    echo "deb [trusted=yes] copy:$folder ./" >"$folder/sources.list"
    printf '%s "%s";\n' Dir::Etc::SourceList "$folder/sources.list" Dir::Etc::SourceParts "$folder/none" \
      Dir::State::Lists "$folder/lists" APT::Sandbox::User root >"$folder/apt.conf"
    export APT_CONFIG=$folder/apt.conf
  else
    for name in $(missing_packages); do [[ ! -d $folder/$name ]] || rpms+=("$folder/$name"/*.rpm); done
    ((${#rpms[@]} == 0)) || dnf --assumeyes --disablerepo='*' --setopt=localpkg_gpgcheck=0 install "${rpms[@]}" >dnf.log 2>&1 ||
      fail "dnf cannot install the pack's packages:"$'\n'"$(tail -n 10 dnf.log)"
  fi
}
