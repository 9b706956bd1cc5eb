R"sh(@claims@: >alive; mkdir -p ../../../gpus; cd ../../../gpus || exit
for gpu in @uuids@; do
  if [ -L $gpu ] && ! is_claimed $gpu; then rm -f $gpu; fi
  ln -sn "$folder" $gpu || exit @taken@
done)sh"
