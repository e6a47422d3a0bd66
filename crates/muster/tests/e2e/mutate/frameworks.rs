//! Each JavaScript framework, loader and build.
