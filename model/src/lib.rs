#![allow(dead_code, unused_imports)]
pub mod error; pub mod figure; pub mod graph; pub mod notice; pub mod onnx; pub mod shape; pub mod units;
