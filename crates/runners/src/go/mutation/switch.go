// This file is added to each instrumented package, under that package's name. It maps the file that
// compiled/words.rs describes. It has to compile at any language version, and uses no name that a package
// is likely to have taken.

package instrumented

import (
	musterSyscall "syscall"
	musterUnsafe "unsafe"
)

const (
	musterMode = iota
	musterMutant
	musterHitLimit
	musterStepLimit
	musterRunaway
	musterSteps
	musterHits
	musterEffects
	musterFields
)

const (
	musterRecord = 1
	musterIsOn   = 2
)

// Go sets this before any variable whose initializer can reach a switch. It is nil where there is no file.
var musterWords = musterMap()

// musterOn gives the number of the mutant that is on, or -1.
//
//go:norace
func musterOn() int {
	if musterWords == nil || musterWords[musterMode] != musterIsOn {
		return -1
	}
	return int(musterWords[musterMutant])
}

// musterPick counts a host's mutants as reached, and gives 1 if one of them is on, else 0.
//
//go:norace
func musterPick(mutants ...int) (picked int) {
	words := musterWords
	if words == nil {
		return 0
	}
	for _, mutant := range mutants {
		switch words[musterMode] {
		case musterRecord:
			words[musterFields+mutant]++
		case musterIsOn:
			musterStep()
			if uint64(mutant) == words[musterMutant] {
				picked = 1
				musterCount(musterHits, musterHitLimit)
			}
		}
	}
	return picked
}

// musterCompare passes on a condition's value, and records whether a mutant that makes it fixed would have
// changed it.
//
//go:norace
func musterCompare(value bool, mutant int, fixed bool) bool {
	if words := musterWords; words != nil && words[musterMode] == musterRecord {
		effect := (*[8]uint8)(musterUnsafe.Pointer(&words[int(words[musterEffects])+mutant]))
		if value == fixed {
			effect[0] = 1
		} else {
			effect[1] = 1
		}
	}
	return value
}

//go:norace
func musterStep() {
	if musterWords != nil {
		musterCount(musterSteps, musterStepLimit)
	}
}

// Goroutines can lose each other's counts, which the limits have room for.
//
//go:norace
func musterCount(count, limit int) {
	words := musterWords
	words[count]++
	if words[count] > words[limit] && words[musterMode] == musterIsOn {
		words[musterRunaway] = 1
		musterSyscall.Exit(97)
	}
}

func musterMap() *[1 << 27]uint64 {
	const variable = "MUSTER_SWITCH_FILE"
	path, _ := musterSyscall.Getenv(variable)
	// Where a test cleared the environment, a process above this one still has it.
	for pid := "self"; path == "" && pid != "" && pid != "0"; pid = musterFind(pid, "status", '\n', "PPid:\t") {
		path = musterFind(pid, "environ", 0, variable+"=")
	}
	file, failure := musterSyscall.Open(path, musterSyscall.O_RDWR|musterSyscall.O_CLOEXEC, 0)
	if failure != nil {
		return nil
	}
	defer musterSyscall.Close(file)
	size, _ := musterSyscall.Seek(file, 0, 2)
	protection := musterSyscall.PROT_READ | musterSyscall.PROT_WRITE
	memory, failure := musterSyscall.Mmap(file, 0, int(size), protection, musterSyscall.MAP_SHARED)
	if failure != nil {
		musterSyscall.Exit(98)
	}
	return (*[1 << 27]uint64)(musterUnsafe.Pointer(&memory[0]))
}

// musterFind gives the rest of the entry that starts with a prefix, in one of a process's files.
func musterFind(pid, name string, separator byte, prefix string) string {
	file, failure := musterSyscall.Open("/proc/"+pid+"/"+name, musterSyscall.O_RDONLY|musterSyscall.O_CLOEXEC, 0)
	if failure != nil {
		return ""
	}
	defer musterSyscall.Close(file)
	text := make([]byte, 1<<20)
	size, _ := musterSyscall.Read(file, text)
	for start, end := 0, 0; end < size; end++ {
		if text[end] == separator {
			if entry := string(text[start:end]); len(entry) >= len(prefix) && entry[:len(prefix)] == prefix {
				return entry[len(prefix):]
			}
			start = end + 1
		}
	}
	return ""
}
