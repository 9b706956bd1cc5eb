echo "rank $RANK is up"
until [ -e "$TRAINSPEC_FOLDER/go" ]; do sleep 0.1; done
echo "rank $RANK has trained"
echo weights >"weights-$RANK"
