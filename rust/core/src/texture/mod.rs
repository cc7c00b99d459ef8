//! Arrays, strided copies, and the objects through which kernels sample and write them.
//!
//! As with device memory, operations take a plain CUarray, and the caller holds its owner. Structs
//! with an enum in them are declared here with integers, since Java supplies the numbers.

pub mod array;
pub mod copy;
pub mod object;
mod reference;
