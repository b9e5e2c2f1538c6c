# shellcheck shell=bash
# Approves a kubelet's serving certificate if the node is in the plan and asks for exactly its own name and address.
# Prints each pending request with its verdict. With an argument, looks only at that node's requests.
# The plan is the ConfigMap kubehatch-nodes, which kubelets cannot write; their own Node objects prove nothing.

MAX_SECONDS=$((367 * 86400))

# Free text is escaped, so that no requester can forge a line or a field.
# shellcheck disable=SC2016
PENDING='{{range .items}}{{if not .status.conditions}}{{urlquery .metadata.name}} {{urlquery .spec.username}}
{{- " ,"}}{{range .spec.groups}}{{urlquery .}},{{end}} ,{{range .spec.usages}}{{urlquery .}},{{end}}
{{- " "}}{{printf "%v" (or .spec.expirationSeconds 0)}} {{.spec.request}}{{"\n"}}{{end}}{{end}}'

# names_as_der NAME ADDRESS: in hex, the subjectAltName that holds just these two.
names_as_der() {
  local octets
  IFS=. read -ra octets <<<"$2"
  printf '30%02X82%02X%s8704%02X%02X%02X%02X' "$((${#1} + 8))" "${#1}" \
    "$(printf %s "$1" | od -An -vtx1 | tr -d ' \n' | tr a-f A-F)" "${octets[@]}"
}

# objection USER GROUPS USAGES SECONDS REQUEST NAME: prints why not, or nothing.
objection() {
  local node=${1#system%3Anode%3A} address pem text names
  # A name that escaping changed could be another request's, and that one would be approved unchecked.
  [[ $6 =~ ^[-._[:alnum:]]+$ ]] || { echo "its name is not plain" && return; }
  [[ $node != "$1" && $node =~ ^[-a-z0-9]+$ ]] || { echo "the requester is not a node" && return; }
  [[ $2 == *,system%3Anodes,* && $2 == *,system%3Aauthenticated,* ]] || { echo "the requester is not in system:nodes" && return; }
  address=$(awk -v node="$node" '$1 "" == node {print $2}' <<<"$planned")
  [[ -n $address ]] || { echo "$node is not in the plan" && return; }
  [[ $3 =~ ^,((digital\+signature|key\+encipherment|server\+auth),)+$ && $3 == *,server+auth,* ]] ||
    { echo "it asks for more than serving: $3" && return; }
  [[ $4 =~ ^[0-9]+$ ]] && (($4 <= MAX_SECONDS)) || { echo "it asks for more than 367 days" && return; }
  pem=$(base64 -d <<<"$5" | tr -d '\0')
  [[ $(grep -c -- -----BEGIN <<<"$pem") == 1 ]] && text=$(openssl req -noout -text -nameopt RFC2253 <<<"$pem" 2>/dev/null) ||
    { echo "it is not exactly one certificate request" && return; }
  [[ $(openssl req -noout -subject -nameopt RFC2253 <<<"$pem") == "subject=CN=system:node:$node,O=system:nodes" ]] ||
    { echo "its subject is not $node's" && return; }
  # The whole list of extensions is compared, so that text inside one cannot pass for another.
  names=$(sed -n '/^ *Attributes:/,$p' <<<"$text" | grep -vE '^ *([0-9a-f]{2}:?)+$' | sed 's/^ *//; s/ *$//' | tr '\n' '|')
  [[ $names =~ ^"Attributes:|Requested Extensions:|X509v3 Subject Alternative Name:|DNS:$node, IP Address:$address|Signature Algorithm: "[-[:alnum:]]+"|"("Signature Value:|")?$ ]] &&
    # One DNS name with a comma in it prints just as a name and an address do.
    [[ $(openssl asn1parse <<<"$pem") == *"[HEX DUMP]:$(names_as_der "$node" "$address")"$'\n'* ]] ||
    echo "it does not ask for exactly the name $node and the address $address"
}

requests=$("${KUBECTL[@]}" get certificatesigningrequests --field-selector spec.signerName=kubernetes.io/kubelet-serving \
  --output go-template --template "$PENDING")
[[ -n $requests ]] || exit 0
# shellcheck disable=SC2016
planned=$("${KUBECTL[@]}" --namespace kube-system get configmap kubehatch-nodes \
  --output go-template --template '{{range $name, $address := .data}}{{$name}} {{$address}}{{"\n"}}{{end}}')

while read -r name user groups usages seconds request; do
  [[ -z ${1-} || $user == "system%3Anode%3A$1" ]] || continue
  if reason=$(objection "$user" "$groups" "$usages" "$seconds" "$request" "$name") && [[ -z $reason ]]; then
    # Another control plane may be approving the same request.
    if "${KUBECTL[@]}" certificate approve -- "$name" >/dev/null; then echo "$name: approved"; fi
  else
    echo "$name: not approved: $reason"
  fi
done <<<"$requests"
