package services

// HeapFloor returns memory that is never touched, and so never resident. While it is kept
// alive, the collector waits for at least as much garbage between runs. A
// service's live heap is so small that it would otherwise run dozens of times a
// second, and raising GOGC instead would multiply the heap when it is large.
func HeapFloor() []byte { return make([]byte, 24<<20) }
