//! Gives the Windows programs their icon.

fn main() {
    println!("cargo::rerun-if-changed=../assets/packaging/chipfit.rc");
    println!("cargo::rerun-if-changed=../assets/packaging/chipfit.ico");

    let compiled = embed_resource::compile("../assets/packaging/chipfit.rc", embed_resource::NONE);
    compiled.manifest_optional().expect("the resource compiler takes chipfit.rc");
}
