//! A heap with a limit. QuickJS has one of its own, but a script can catch that error, and it can
//! surface as a thrown `null`; this one leaves a mark that says what happened.

use rquickjs::allocator::{Allocator, RustAllocator};
use std::cell::Cell;
use std::ptr::null_mut;
use std::rc::Rc;

/// Granted past the limit, so that the engine can still build the error that says where it stopped.
const RESERVE: usize = 8 << 20;

pub struct Heap {
    used: usize,
    limit: usize,
    exhausted: Rc<Cell<bool>>,
}

impl Heap {
    pub fn new(limit: usize, exhausted: Rc<Cell<bool>>) -> Self {
        Self { used: 0, limit, exhausted }
    }

    /// Lets `allocate` replace a block of `old` bytes by one of `new`, if that fits.
    fn grant(&mut self, old: usize, new: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
        let wanted = (self.used - old).saturating_add(new);
        if wanted > self.limit {
            self.exhausted.set(true);
            if wanted - self.limit > RESERVE {
                return null_mut();
            }
        }
        let block = allocate();
        if !block.is_null() {
            // SAFETY: `RustAllocator` has just returned this block.
            self.used = self.used - old + unsafe { RustAllocator::usable_size(block) };
        }
        block
    }
}

// SAFETY: every block comes from `RustAllocator` and goes back to it; this type only counts.
unsafe impl Allocator for Heap {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        self.grant(0, size, || RustAllocator.alloc(size))
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        self.grant(0, count.saturating_mul(size), || RustAllocator.calloc(count, size))
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        // SAFETY: the caller passes a live block of this allocator.
        unsafe {
            self.used -= RustAllocator::usable_size(block);
            RustAllocator.dealloc(block);
        }
    }

    unsafe fn realloc(&mut self, block: *mut u8, size: usize) -> *mut u8 {
        if block.is_null() {
            return self.alloc(size);
        }
        // SAFETY: the caller passes a live block of this allocator.
        unsafe { self.grant(RustAllocator::usable_size(block), size, || RustAllocator.realloc(block, size)) }
    }

    unsafe fn usable_size(block: *mut u8) -> usize {
        // SAFETY: the caller passes a live block of this allocator.
        unsafe { RustAllocator::usable_size(block) }
    }
}
