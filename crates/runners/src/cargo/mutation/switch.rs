//! The crate that instrumented Rust calls. muster compiles it with the project's own compiler. It needs no
//! standard library, and holds all the unsafe code, which the project may forbid in itself.
//!
//! `compiled/words.rs`, which describes the file that it maps, is appended to this text.

#![no_std]

use core::ffi::{c_char, c_int, c_long, c_void};
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicU8, AtomicU32, AtomicU64};

const READ_WRITE: c_int = 2;
const SEEK_END: c_int = 2;
const PROT_READ_WRITE: c_int = 3;
const MAP_SHARED: c_int = 1;

#[link(name = "c")]
extern "C" {
    fn getenv(name: *const c_char) -> *const c_char;
    fn open(path: *const c_char, flags: c_int, ...) -> c_int;
    fn read(file: c_int, buffer: *mut u8, size: usize) -> isize;
    fn lseek(file: c_int, offset: c_long, whence: c_int) -> c_long;
    fn mmap(
        at: *mut c_void,
        size: usize,
        protection: c_int,
        flags: c_int,
        file: c_int,
        offset: c_long,
    ) -> *mut c_void;
    fn close(file: c_int) -> c_int;
    fn malloc(size: usize) -> *mut u8;
    fn free(memory: *mut u8);
    fn snprintf(buffer: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
    fn getpid() -> c_int;
    fn _exit(code: c_int) -> !;
}

static WORDS: AtomicPtr<AtomicU64> = AtomicPtr::new(null_mut());

/// Stands in where there is no file.
static OFF: AtomicU64 = AtomicU64::new(0);

/// The number of the mutant that is on, which never changes in one process. It is `NONE` where none is, and
/// `UNSURE` until the file has been read and while it records.
static CHOSEN: AtomicU32 = AtomicU32::new(UNSURE);
const UNSURE: u32 = u32::MAX;
const NONE: u32 = UNSURE - 1;

/// Counts a turn of a loop, or a call.
#[inline(never)]
pub fn step(weight: u64) {
    let mode = word(MODE).load(Relaxed);
    if mode != 0 && add(word(STEPS), weight) > word(STEP_LIMIT).load(Relaxed) && mode == ON {
        run_away();
    }
}

/// Which of a host's mutants is on, counted from 1, or 0 for none. Nearly every call ends at the first line.
#[inline(never)]
pub fn pick(least: u32, most: u32, mutants: &'static [u32]) -> usize {
    let chosen = CHOSEN.load(Relaxed);
    if chosen != UNSURE && (chosen < least || chosen > most) { 0 } else { consult(mutants) }
}

#[inline(never)]
fn consult(mutants: &[u32]) -> usize {
    let mode = word(MODE).load(Relaxed);
    if mode == RECORD {
        mutants.iter().for_each(|&mutant| _ = add(word(FIELDS + mutant as usize), 1));
        return 0;
    }
    let chosen = if mode == ON { word(MUTANT).load(Relaxed) as u32 } else { NONE };
    CHOSEN.store(chosen, Relaxed);
    let Some(at) = mutants.iter().position(|&mutant| mutant == chosen) else { return 0 };
    if add(word(HITS), 1) > word(HIT_LIMIT).load(Relaxed) {
        run_away();
    }
    at + 1
}

/// Passes on a condition's value, and records whether a mutant that makes it `fixed` would have changed it.
#[inline(never)]
pub fn compare(value: bool, mutant: usize, fixed: bool) -> bool {
    if CHOSEN.load(Relaxed) == UNSURE && word(MODE).load(Relaxed) == RECORD {
        let effect = word(word(EFFECTS).load(Relaxed) as usize + mutant) as *const AtomicU64 as *const AtomicU8;
        // SAFETY: both bytes lie in that word, which no one reads until this process is gone.
        unsafe { &*effect.add(usize::from(value != fixed)) }.store(1, Relaxed);
    }
    value
}

/// Only the mode may be asked for while that is off.
#[inline(always)]
fn word(at: usize) -> &'static AtomicU64 {
    let mut words = WORDS.load(Acquire);
    if words.is_null() {
        words = map();
        WORDS.store(words, Release);
    }
    // SAFETY: a mode other than off comes from the file, which has a word for each field and mutant.
    unsafe { &*words.add(at) }
}

#[cold]
fn run_away() -> ! {
    word(RUNAWAY).store(1, Relaxed);
    // SAFETY: it has no conditions.
    unsafe { _exit(97) }
}

/// Threads can lose each other's counts, which the limits have room for. No count is lost entirely.
fn add(word: &AtomicU64, count: u64) -> u64 {
    let sum = word.load(Relaxed).wrapping_add(count);
    word.store(sum, Relaxed);
    sum
}

#[cold]
fn map() -> *mut AtomicU64 {
    // SAFETY: all strings end in a zero, and the mapping is never removed.
    unsafe {
        let path = getenv(b"MUSTER_SWITCH_FILE\0".as_ptr().cast());
        let file = if path.is_null() { open_inherited().unwrap_or(-1) } else { open(path, READ_WRITE) };
        if file < 0 {
            return &OFF as *const AtomicU64 as *mut AtomicU64;
        }
        let words = mmap(null_mut(), lseek(file, 0, SEEK_END) as usize, PROT_READ_WRITE, MAP_SHARED, file, 0);
        close(file);
        if words as isize == -1 {
            _exit(98);
        }
        words.cast()
    }
}

/// Where a test cleared the environment: the file that this process, or one above it, was started with.
unsafe fn open_inherited() -> Option<c_int> {
    const SIZE: usize = 1 << 20;
    let memory = malloc(SIZE);
    if memory.is_null() {
        return None;
    }
    let load = |pid: c_int, name: &[u8]| {
        let mut path = [0; 64];
        snprintf(path.as_mut_ptr(), path.len(), b"/proc/%d/%s\0".as_ptr().cast(), pid, name.as_ptr());
        let file = open(path.as_ptr(), 0);
        let length = read(file, memory, SIZE - 1).max(0) as usize;
        close(file);
        *memory.add(length) = 0;
        core::slice::from_raw_parts(memory, length)
    };
    let mut pid = getpid();
    let file = loop {
        let mut variables = load(pid, b"environ\0").split(|&byte| byte == 0);
        if let Some(path) = variables.find_map(|variable| variable.strip_prefix(b"MUSTER_SWITCH_FILE=")) {
            break Some(open(path.as_ptr().cast(), READ_WRITE));
        }
        let mut lines = load(pid, b"status\0").split(|&byte| byte == b'\n');
        let parent = lines
            .find_map(|line| core::str::from_utf8(line.strip_prefix(b"PPid:")?).ok()?.trim().parse().ok());
        match parent {
            Some(parent) if parent > 1 => pid = parent,
            _ => break None,
        }
    };
    free(memory);
    file
}

/// Gives a function that returns `impl Iterator` one type for its own items and a mutant's.
#[derive(Clone)]
pub enum Either<I, T> {
    Own(I),
    Other(Option<T>),
}

impl<I, T> Either<I, T> {
    pub fn of(mut other: impl Iterator<Item = T>) -> Self {
        Either::Other(other.next())
    }
}

impl<I: Iterator<Item = T>, T> Iterator for Either<I, T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        match self {
            Either::Own(items) => items.next(),
            Either::Other(item) => item.take(),
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        match self {
            Either::Own(items) => items.size_hint(),
            Either::Other(item) => item.iter().size_hint(),
        }
    }
}
