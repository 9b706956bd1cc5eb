R"sh(
nvidia-smi --query-gpu=index,uuid,memory.total,memory.used,name --format=csv,noheader,nounits | while read -r index uuid rest; do
  echo "gpu $index $uuid $rest"
  is_claimed "$HOME/.trainspec/gpus/${uuid%,}" && echo "busy ${uuid%,}"
done
nvidia-smi --query-compute-apps=gpu_uuid --format=csv,noheader | while read -r uuid; do echo "busy $uuid"; done
)sh"
