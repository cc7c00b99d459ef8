//! An operation crosses as the numbers that `cudajvm.graph.Encoding` describes.

use std::sync::Arc;

use cudajvm_core::device::Device;
use cudajvm_core::event::Event;
use cudajvm_core::graph::executable::Executable;
use cudajvm_core::graph::host::HostFunction;
use cudajvm_core::graph::operation::Operation;
use cudajvm_core::graph::{Added, Graph, Held};
use cudajvm_core::module::Module;
use cudajvm_core::resource::User;
use cudajvm_core::stream::{AnyStream, Stream};
use cudajvm_core::texture::copy::BoxCopy;
use cudajvm_core::{Error, Result};

use super::launch::Launch;
use super::texture::{end, fields};

use crate::entry::{Entry, entry};
use crate::handles::{self, Handle, INSIDE_GRAPH};
use crate::throw::Thrown;
use crate::upcall::{Callback, Runnable};

type Gpu = &'static Device;

pub fn all() -> Vec<Entry> {
    vec![
        entry("graphCreate", |device: Gpu| Graph::create(device).map(handles::open)),
        entry("graphCopy", |graph: Arc<Graph>| graph.copy().map(handles::open)),
        entry("graphAdd", add),
        entry("graphRemove", |graph: Arc<Graph>, node: u32| graph.remove(node as usize)),
        entry("graphSetEdge", |graph: Arc<Graph>, from: u32, to: u32, present: bool| {
            graph.set_edge(from as usize, to as usize, present)
        }),
        entry("graphCreateCondition", |graph: Arc<Graph>, body: u32, initial: u32| {
            graph.create_condition(body as usize, initial)
        }),
        entry("hostFunctionCreate", |device: Gpu, callback: Callback| -> Result<_> {
            Ok(handles::open(HostFunction::new(device, move || callback.fire(0))))
        }),
        entry("captureCreateGraph", |device: Gpu| -> Result<_> {
            Ok(handles::open(Graph::uncaptured(device)))
        }),
        entry("captureCreateStream", |device: Gpu| {
            Stream::create_for_capture(device).map(handles::open)
        }),
        entry("captureRun", capture),
        entry("captureAdd", add_captured),
        entry("captureRecord", |stream: Arc<Stream>, at: Arc<Event>| stream.capture_record(&at)),
        entry("captureWait", |stream: Arc<Stream>, at: Arc<Event>| stream.capture_wait(&at)),
        entry("captureSurvey", survey),
        entry("executableCreate", |graph: Arc<Graph>, flags: u64| {
            Executable::instantiate(&graph, flags).map(handles::open)
        }),
        entry("executableRawHandle", |it: Arc<Executable>| -> Result<_> { Ok(it.raw_handle()) }),
        entry("executableUpload", |it: Arc<Executable>, stream: AnyStream| it.upload(&stream)),
        entry("executableLaunch", |it: Arc<Executable>, stream: AnyStream| it.launch(&stream)),
        entry("executableSet", set),
        entry(
            "executableSetEnabled",
            |it: Arc<Executable>, of: Arc<Graph>, node: u32, on: bool| {
                it.set_enabled(&of, node as usize, on)
            },
        ),
        entry("executableIsEnabled", |it: Arc<Executable>, of: Arc<Graph>, node: u32| {
            it.is_enabled(&of, node as usize)
        }),
        entry("executableUpdate", |it: Arc<Executable>, graph: Arc<Graph>| -> Result<_> {
            let refusal = it.update(&graph)?;
            Ok(refusal.map(|it| vec![it.reason as i32, it.node.map_or(-1, |node| node as i32)]))
        }),
    ]
}

fn add(graph: Arc<Graph>, body: u32, after: Vec<i32>, operation: Vec<i64>) -> Result<Vec<i64>> {
    // SAFETY: Java names the owner of each address and array, and `decode` holds them.
    decode(graph.device(), &operation, |operation, held| unsafe {
        graph.add(body as usize, &numbers(&after), operation, held).map(pair)
    })
}

fn add_captured(
    graph: Arc<Graph>,
    stream: Arc<Stream>,
    after: Vec<i32>,
    operation: Vec<i64>,
) -> Result<Vec<i64>> {
    // SAFETY: as in `add`, and a Java capture passes only its own streams.
    decode(graph.device(), &operation, |operation, held| unsafe {
        graph.add_captured(&stream, &numbers(&after), operation, held).map(pair)
    })
}

fn set(target: Arc<Executable>, graph: Arc<Graph>, node: u32, operation: Vec<i64>) -> Result<()> {
    // SAFETY: as in `add`.
    decode(graph.device(), &operation, |operation, held| unsafe {
        target.set(&graph, node as usize, operation, held)
    })
}

/// The body runs inside this entry, which keeps a virtual thread on its carrier meanwhile.
fn capture(graph: Arc<Graph>, origin: Arc<Stream>, body: Runnable) -> Result<(), Thrown> {
    let mut ran = Ok(());
    let captured = graph.capture(&origin, || ran = body.run());
    ran.and(captured.map_err(Thrown::from))
}

fn survey(graph: Arc<Graph>) -> Result<Vec<i32>> {
    let survey = graph.survey()?;
    let kinds = survey.new_kinds.iter().map(|&kind| kind as i32);
    let edges = survey.edges.iter().flatten().map(|&node| node as i32);
    Ok([kinds.len() as i32].into_iter().chain(kinds).chain(edges).collect())
}

fn numbers(nodes: &[i32]) -> Vec<usize> {
    nodes.iter().map(|&node| node as usize).collect()
}

fn pair(added: Added) -> Vec<i64> {
    vec![added.node as i64, added.output as i64]
}

fn hold(device: Gpu, owners: impl IntoIterator<Item = Handle>) -> Result<Held> {
    let real = owners.into_iter().filter(|&owner| owner != 0 && owner != INSIDE_GRAPH);
    let hold = |handle| {
        let owner = handles::table().hold(handle)?;
        owner.note(User::Anywhere(device)).map(|()| owner as _)
    };
    real.map(hold).collect()
}

fn decode<T>(
    device: Gpu,
    encoded: &[i64],
    apply: impl FnOnce(&Operation, Held) -> Result<T>,
) -> Result<T> {
    let plain = match *encoded {
        [0, priority, ref frame @ ..] => {
            let frame: Vec<_> = frame.iter().map(|&word| word as u64).collect();
            let launch = Launch::read(&frame);
            let module = handles::table().get::<Module>(launch.module())?;
            let mut held = hold(device, launch.owners.iter().map(|&owner| owner as Handle))?;
            held.push(module.clone());
            let (function, priority) = (module.function(launch.function())?, priority as i32);
            let (grid, arguments) = (launch.grid(), launch.arguments);
            return apply(&Operation::Launch { function, grid, priority, arguments }, held);
        }
        [1, from_owner, to_owner, ref rest @ ..] if rest.len() == 13 => {
            let (from, to) = (end(&rest[..5], None)?, end(&rest[5..10], None)?);
            let copy = BoxCopy::new(from, to, fields(&rest[10..])?)?;
            return apply(&Operation::Copy(&copy), hold(device, [from_owner, to_owner])?);
        }
        [2, owner, ref rest @ ..] => {
            let [address, value, width, count, stride] = fields(rest)?;
            let (address, value, width) = (address as u64, value as u32, width as u32);
            return apply(
                &Operation::Fill { address, value, width, count, stride },
                hold(device, [owner])?,
            );
        }
        [3, function] => Operation::Host(handles::table().get(function)?),
        [4, child] => {
            let child = handles::table().get::<Graph>(child)?;
            return apply(&Operation::Child(&child), Held::new());
        }
        [5] => Operation::Empty,
        [6, event] => Operation::WaitEvent(handles::table().get(event)?),
        [7, event] => Operation::RecordEvent(handles::table().get(event)?),
        [10, size] => Operation::Allocation { size: size as usize },
        [11, address] => Operation::Free { address: address as u64 },
        [12, scope] => Operation::Barrier { scope: scope as u32 },
        [13, condition, form, bodies] => {
            let (condition, form, bodies) = (condition as u64, form as u32, bodies as u32);
            Operation::Conditional { condition, form, bodies }
        }
        _ => return Err(Error::Argument("The numbers are no operation".into())),
    };
    apply(&plain, Held::new())
}
