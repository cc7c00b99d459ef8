use std::ops::Deref;
use std::sync::Arc;

use cudajvm_core::Result;
use cudajvm_core::code::module::Module;
use cudajvm_core::device::Device;
use cudajvm_core::driver::thread_state::running_capture;
use cudajvm_core::graph::executable::{self, Executable};
use cudajvm_core::graph::host::HostFunction;
use cudajvm_core::graph::operation::Operation;
use cudajvm_core::graph::workspace::SharedWorkspace;
use cudajvm_core::graph::{Added, Graph, Held, memory};

use cudajvm_core::memory::transfer::Fill;
use cudajvm_core::stream::Stream;
use cudajvm_core::stream::event::Event;

use super::launch::{self, Launch};
use super::texture::BoxParameters;
use crate::convert::Longs;
use crate::record::record;

use crate::entry::{Entry, entry};
use crate::handles::{self, Handle, INSIDE_GRAPH, Table};
use crate::thrown::Thrown;
use crate::upcall::{Callback, Runnable};

type Gpu = &'static Device;

record! {
    #[crosses(FromJava)]
    enum NodeParameters {
        Launch { frame: Vec<i64>, priority: i32 },
        Copy { copy: BoxParameters },
        Fill { owner: Handle, address: u64, value: u32, width: u32, count: usize, stride: usize },
        Host { callback: Callback },
        Child { graph: Arc<Graph> },
        Empty {},
        WaitEvent { event: Arc<Event> },
        RecordEvent { event: Arc<Event> },
        Allocation { size: usize },
        Free { address: u64 },
        Barrier { scope: u32 },
        Conditional { condition: u64, form: u32, bodies: u32 },
    }
}

record! {
    #[crosses(IntoJava)]
    struct AddedNode { number: u32, address: u64, first_body: u32 }
}

record! {
    #[crosses(IntoJava)]
    struct CapturedGraph { foreign_nodes: Vec<ForeignNode>, edges: Vec<GraphEdge> }
}

record! {
    #[crosses(IntoJava)]
    struct ForeignNode { number: u32, kind: u32 }
}

record! {
    #[crosses(IntoJava)]
    struct GraphEdge { from: u32, to: u32 }
}

record! {
    #[crosses(IntoJava)]
    struct UpdateRefusal { reason: u32, node: i32 }
}

pub fn all() -> Vec<Entry> {
    vec![
        entry("graphCreate", |device: Gpu| Graph::create(device).map(handles::open)),
        entry("graphRequireMemory", executable::require_memory),
        entry("graphCopy", |graph: Arc<Graph>| graph.copy().map(handles::open)),
        entry("graphAdd", add),
        entry("graphAddLaunch", add_launch),
        entry("graphRemove", |graph: Arc<Graph>, node: u32| graph.remove(node as usize)),
        entry("graphSetEdge", |graph: Arc<Graph>, from: u32, to: u32, present: bool| {
            graph.set_edge(from as usize, to as usize, present)
        }),
        entry("graphCreateCondition", |graph: Arc<Graph>, body: u32, initial: u32| {
            graph.create_condition(body as usize, initial)
        }),
        entry("captureCreateGraph", |device: Gpu| -> Result<_> {
            Ok(handles::open(Graph::uncaptured(device)))
        }),
        entry("captureCreateStream", |device: Gpu| {
            Stream::create_for_capture(device).map(|it| handles::open_shared(it))
        }),
        entry("captureRun", capture),
        entry("captureAdd", add_captured),
        entry("captureRecord", |stream: Arc<Stream>, at: Arc<Event>| stream.capture_record(&at)),
        entry("captureWait", |stream: Arc<Stream>, at: Arc<Event>| stream.capture_wait(&at)),
        entry("captureRead", read_captured),
        entry("captureOfThread", || -> Result<_> { Ok(running_capture().unwrap_or(0)) }),
        entry("workspaceShare", |stream: Arc<Stream>, bytes: usize, taken: Vec<i64>| {
            stream.share_workspace(bytes, &unsigned(taken)).map(|it| handles::open_shared(it))
        }),
        entry("workspaceAddress", |it: Arc<SharedWorkspace>| -> Result<_> { Ok(it.address()) }),
        entry("executableCreate", instantiate),
        entry("executableWasLaunched", |it: Arc<Executable>| -> Result<_> {
            Ok(it.was_launched())
        }),
        entry("executableRawHandle", |it: Arc<Executable>| it.raw_handle()),
        entry("executableUpload", |it: Arc<Executable>, stream: Arc<Stream>| it.upload(&stream)),
        entry("executableLaunch", |it: Arc<Executable>, stream: Arc<Stream>| it.launch(&stream)),
        entry("executableSet", set),
        entry("executableSetArgument", set_argument),
        entry("executableFree", |it: Arc<Executable>, address: u64| {
            // SAFETY: Java has waited for the device since the last launch, and closed all views.
            unsafe { it.free(address) }
        }),
        entry("graphMemoryAttribute", |device: Gpu, which: u32| memory::attribute(device, which)),
        entry("graphMemoryResetPeak", |device: Gpu, which: u32| memory::reset_peak(device, which)),
        entry("graphMemoryTrim", |device: Gpu| memory::trim(device)),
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
            Ok(refusal.map(|it| UpdateRefusal {
                reason: it.reason,
                node: it.node.map_or(-1, |node| node as i32),
            }))
        }),
    ]
}

fn add(graph: Arc<Graph>, body: u32, after: Vec<i32>, node: NodeParameters) -> Result<AddedNode> {
    // SAFETY: Java names the owner of each address and array, and `with_operation` holds them.
    with_operation(&graph, node, |operation, held| unsafe {
        graph.add(body as usize, &numbers(&after), operation, held).map(for_java)
    })
}

/// Most nodes are launches behind one other. This spares them the conversion of a record and a list.
fn add_launch(
    graph: Arc<Graph>,
    body: u32,
    after: u32,
    frame: Longs,
    length: u32,
    priority: i32,
) -> Result<u32> {
    launch::with_frame(frame, length, |frame| {
        // SAFETY: as in `add`.
        with_launch(&graph, frame, priority, |operation, held| unsafe {
            graph.add(body as usize, &[after as usize], operation, held).map(|it| it.node as u32)
        })
    })
}

fn add_captured(
    graph: Arc<Graph>,
    stream: Arc<Stream>,
    after: Vec<i32>,
    node: NodeParameters,
) -> Result<AddedNode> {
    // SAFETY: as in `add`, and a Java capture passes only its own streams.
    with_operation(&graph, node, |operation, held| unsafe {
        graph.add_captured(&stream, &numbers(&after), operation, held).map(for_java)
    })
}

fn set(
    target: Arc<Executable>,
    graph: Arc<Graph>,
    number: u32,
    node: NodeParameters,
) -> Result<()> {
    // SAFETY: as in `add`.
    with_operation(&graph, node, |operation, held| unsafe {
        target.set(&graph, number as usize, operation, held)
    })
}

fn set_argument(
    target: Arc<Executable>,
    graph: Arc<Graph>,
    node: u32,
    index: u32,
    count: u32,
    words_and_owners: Vec<i64>,
) -> Result<()> {
    let mut words = unsigned(words_and_owners);
    let owners = words.split_off(words.len() / 2);
    // An allocation node's memory has no handle, and is refused here.
    let held = owners
        .into_iter()
        .filter_map(|it| handles::owner(it as Handle).map(|it| it.0).transpose())
        .collect::<Result<Held>>()?;
    held.iter().try_for_each(|it| graph.require_reachable(it))?;
    // SAFETY: Java takes the count, the index and the words' length from the node's own checked launch.
    unsafe {
        target.set_argument(
            &graph,
            node as usize,
            [index as usize, count as usize],
            words.into(),
            held,
        )
    }
}

fn instantiate(
    graph: Arc<Graph>,
    flags: u64,
    allocates: bool,
    unfreed: Vec<i64>,
) -> Result<Handle> {
    // SAFETY: Java lists the graph's allocations that have no free node, under the graph's lock.
    unsafe { Executable::instantiate(&graph, flags, allocates, unsigned(unfreed)) }
        .map(handles::open)
}

/// The work runs inside this entry, which keeps a virtual thread on its carrier meanwhile.
fn capture(graph: Handle, body: u32, origin: Arc<Stream>, work: Runnable) -> Result<(), Thrown> {
    let (target, mut ran) = (handles::table().get::<Graph>(graph)?, Ok(()));
    let captured = target.capture(&origin, body as usize, graph, || ran = work.run());
    ran.and(captured.map_err(Thrown::from))
}

fn read_captured(graph: Arc<Graph>) -> Result<CapturedGraph> {
    let captured = graph.read_captured()?;
    let node = |(number, kind)| ForeignNode { number: number as u32, kind };
    let edge = |[from, to]: [usize; 2]| GraphEdge { from: from as u32, to: to as u32 };
    Ok(CapturedGraph {
        foreign_nodes: captured.foreign_nodes.into_iter().map(node).collect(),
        edges: captured.edges.into_iter().map(edge).collect(),
    })
}

fn unsigned(words: Vec<i64>) -> Vec<u64> {
    words.into_iter().map(|word| word as u64).collect()
}

fn numbers(nodes: &[i32]) -> Vec<usize> {
    nodes.iter().map(|&node| node as usize).collect()
}

fn for_java(Added { node, address, first_body }: Added) -> AddedNode {
    AddedNode { number: node as u32, address, first_body: first_body as u32 }
}

#[inline]
fn hold(
    graph: &Graph,
    table: impl Deref<Target = Table>,
    owners: impl IntoIterator<Item = Handle>,
) -> Result<Held> {
    let (mut held, mut last) = (Held::new(), 0);
    for owner in owners.into_iter().filter(|&it| it != 0 && it != INSIDE_GRAPH) {
        if std::mem::replace(&mut last, owner) != owner {
            held.push(table.hold(owner)?);
        }
    }
    drop(table);
    held.iter().try_for_each(|it| graph.require_reachable(it)).map(|()| held)
}

fn with_launch<T>(
    graph: &Graph,
    frame: &[u64],
    priority: i32,
    apply: impl FnOnce(&Operation, Held) -> Result<T>,
) -> Result<T> {
    let launch = Launch::read(frame);
    let table = handles::table();
    let module = table.get::<Module>(launch.module())?;
    let mut held = hold(graph, table, launch.owners.iter().map(|&owner| owner as Handle))?;
    held.push(module.clone());
    let function = module.function(launch.function())?;
    let (grid, arguments) = (launch.grid(), launch.arguments);
    apply(&Operation::Launch { function, grid, priority, arguments }, held)
}

/// Calls `apply` with the core's form of the node, and with all that the node must keep alive.
fn with_operation<T>(
    graph: &Graph,
    node: NodeParameters,
    apply: impl FnOnce(&Operation, Held) -> Result<T>,
) -> Result<T> {
    let plain = match node {
        NodeParameters::Launch { frame, priority } => {
            return with_launch(graph, &unsigned(frame), priority, apply);
        }
        NodeParameters::Copy { copy } => {
            let held = hold(graph, handles::table(), [copy.from_owner, copy.to_owner])?;
            return apply(&Operation::Copy(&copy.to_core(None)?), held);
        }
        NodeParameters::Fill { owner, address, value, width, count, stride } => {
            let fill = Fill { address, value, width, count, stride };
            return apply(&Operation::Fill(fill), hold(graph, handles::table(), [owner])?);
        }
        NodeParameters::Child { graph } => return apply(&Operation::Child(&graph), Held::new()),
        NodeParameters::Host { callback } => {
            Operation::Host(HostFunction::new(graph.device(), move || callback.fire(0)).into())
        }
        NodeParameters::Empty {} => Operation::Empty,
        NodeParameters::WaitEvent { event } => Operation::WaitEvent(event),
        NodeParameters::RecordEvent { event } => Operation::RecordEvent(event),
        NodeParameters::Allocation { size } => Operation::Allocation { size },
        NodeParameters::Free { address } => Operation::Free { address },
        NodeParameters::Barrier { scope } => Operation::Barrier { scope },
        NodeParameters::Conditional { condition, form, bodies } => {
            Operation::Conditional { condition, form, bodies }
        }
    };
    apply(&plain, Held::new())
}
