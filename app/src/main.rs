use chipfit_model::*;
fn main(){ let a:Vec<String>=std::env::args().collect();
 let r=(||->error::Result<()>{let f=std::fs::File::open(&a[2]).unwrap(); let n=f.metadata().unwrap().len();
 let m=shape::Model::new(onnx::read(f,n,None)?)?; let size=a.get(4).map(|s|s.parse()).transpose()?; let s=m.shapes(size)?;
 for t in m.listed_tensors(){println!("{}\t{}",m.graph.tensor(t).name,m.shape_text(t,&s));}
 for n in m.notices(size,|_|true){eprintln!("{}",n.text)} Ok(())})();
 if let Err(e)=r {eprintln!("{e}"); std::process::exit(2)} }
