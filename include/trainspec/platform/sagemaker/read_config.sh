R"sh(trainspec_base=${SAGEMAKER_BASE_DIR:-/opt/ml}
trainspec_config=$(tr -d ' \t\r\n"' <"$trainspec_base/input/config/resourceconfig.json") || exit
trainspec_field() { echo "$trainspec_config" | sed -n "s/.*[{,]$1:\([^,}]*\).*/\1/p"; }
trainspec_group() {
  echo "$trainspec_config" | tr '{}' '\n\n' | sed -n "/$1/"'s/.*hosts:\[\([^]]*\)\].*/\1/p' | sed 1q | tr , '\n' | sort -t - -k 2,2n
}
trainspec_some() { echo "$trainspec_hosts" | sed -n "$1,$2p"; }
trainspec_list() { trainspec_some "$1" "$2" | sed "s/.*/\"&:$3\"/" | tr '\n' , | sed 's/,$//'; }
trainspec_fail() {
  trainspec_said=$(cat "$trainspec_base/output/failure" 2>/dev/null)
  echo "$trainspec_name $1${trainspec_said:+: $trainspec_said}" >"$trainspec_base/output/failure"
}
)sh"
