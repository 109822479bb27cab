package zklock

import (
	"crypto/sha256"
	"encoding/hex"
	"math"
	"path"
	"strconv"
	"strings"
)

// A claim is the node ROOT/locks/BUCKET/KEY_CLAIM_SEQUENCE.
//
// Names share 256 buckets rather than have a parent each, so that a new name
// costs no more round trips than an old one and leaves nothing to clean up.
const (
	locksNode = "locks"
	marksNode = "marks"
	separator = "_"

	anyVersion = -1
)

// keyOf stands for a name in paths, which cannot hold every string.
func keyOf(name string) string {
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:16])
}

func bucketOf(root, key string) string { return path.Join(root, locksNode, key[:2]) }

// sequenceOf returns false if the bucket's 32-bit counter had run out when
// the node was made. From then on ZooKeeper repeats numbers, or gives negative ones.
func sequenceOf(node string) (int64, bool) {
	_, digits, _ := strings.CutLast(node, separator)
	sequence, err := strconv.ParseInt(digits, 10, 32)
	return sequence, err == nil && sequence >= 0 && sequence < math.MaxInt32
}
