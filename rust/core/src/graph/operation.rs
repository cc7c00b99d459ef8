//! What a node does, and the driver calls that make or change one.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::{from_ref, null_mut};
use std::sync::Arc;

use super::host::HostFunction;
use super::{Graph, Held, ROOT, edge};
use crate::code::function::Function;
use crate::code::launch::{self, Grid};
use crate::device::Device;
use crate::driver::layout::same_layout;
use crate::driver::{Outcome, call, sys};
use crate::memory::Address;
use crate::memory::pool::PoolProperties;
use crate::memory::transfer::Fill;
use crate::release::resource::Resource;
use crate::release::{Owned, ReleasePolicy, Users};
use crate::stream::event::Event;
use crate::texture::copy::BoxCopy;
use crate::{Error, Result};

pub enum Operation<'a> {
    Launch {
        function: &'a Function,
        grid: Grid,
        priority: i32,
        arguments: &'a [u64],
    },
    Copy(&'a BoxCopy),
    Fill(Fill),
    Host(Arc<HostFunction>),
    /// Another graph than the parent.
    Child(&'a Graph),
    Empty,
    WaitEvent(Arc<Event>),
    RecordEvent(Arc<Event>),
    Allocation {
        size: usize,
    },
    Free {
        address: Address,
    },
    /// The scope is a CUstreamMemoryBarrier_flags.
    Barrier {
        scope: u32,
    },
    /// The form is a CUgraphConditionalNodeType.
    Conditional {
        condition: u64,
        form: u32,
        bodies: u32,
    },
}

/// A node that the driver has just made.
pub(super) struct Made {
    pub raw: sys::CUgraphNode,
    pub held: Held,
    pub address: Address,
    pub bodies: Vec<sys::CUgraph>,
}

/// A CUDA_MEM_ALLOC_NODE_PARAMS.
#[derive(Default)]
#[repr(C)]
struct AllocationParameters {
    pool: PoolProperties,
    peers: usize,
    peer_count: usize,
    size: usize,
    address: Address,
}

/// A CUgraphNodeParams that holds a CUDA_CONDITIONAL_NODE_PARAMS.
#[derive(Default)]
#[repr(C)]
struct ConditionalParameters {
    kind: u32,
    reserved: [u32; 3],
    condition: u64,
    form: u32,
    count: u32,
    bodies: *const sys::CUgraph,
    context: sys::CUcontext,
    zeros: [u64; 26],
}

/// A CUstreamBatchMemOpParams that holds a memory barrier.
#[derive(Default)]
#[repr(C)]
struct BarrierParameters {
    operation: u32,
    scope: u32,
    zeros: [u64; 5],
}

same_layout!(AllocationParameters = sys::CUDA_MEM_ALLOC_NODE_PARAMS {
    pool = poolProps, peers = accessDescs, peer_count = accessDescCount, size = bytesize,
    address = dptr,
});
same_layout!(ConditionalParameters = sys::CUgraphNodeParams {
    kind = type_,
    condition = __bindgen_anon_1.conditional.handle,
    form = __bindgen_anon_1.conditional.type_,
    count = __bindgen_anon_1.conditional.size,
    bodies = __bindgen_anon_1.conditional.phGraph_out,
    context = __bindgen_anon_1.conditional.ctx,
});
same_layout!(BarrierParameters = sys::CUstreamBatchMemOpParams {
    operation = memoryBarrier.operation, scope = memoryBarrier.flags,
});

/// The driver calls for one operation: it is added to a body, or replaces an executable's.
#[derive(Clone, Copy)]
enum Target<'a> {
    Body(sys::CUgraph, &'a [sys::CUgraphNode]),
    Executable(sys::CUgraphExec),
}

impl Operation<'_> {
    /// # Safety
    /// The body, the nodes and what the operation points to are alive, and the body is locked.
    pub(super) unsafe fn add_to(
        &self,
        device: &'static Device,
        body: sys::CUgraph,
        after: &[sys::CUgraphNode],
    ) -> Result<Made> {
        // In a stream, too, a dependent launch may overlap only the one kernel in front of it.
        let in_front = match (self, after) {
            (Self::Launch { grid, .. }, &[node])
                if grid.dependent && device.architecture() >= 90 =>
            {
                Some(node)
            }
            _ => None,
        };
        let plain = if in_front.is_some() { &[] } else { after };
        // SAFETY: the handles are alive, and the body is locked.
        let made = unsafe { self.apply(device, Target::Body(body, plain), null_mut()) }?;
        if let Some(from) = in_front {
            // SAFETY: as above, and no one else knows the new node.
            device.run("add a dependent launch", || unsafe {
                edge::add_programmatic(body, from, made.raw)
                    .inspect_err(|_| _ = call!(cuGraphDestroyNode(made.raw)))
            })?;
        }
        Ok(made)
    }

    /// # Safety
    /// As for `add_to`, with the executable and the node's graph locked.
    pub(super) unsafe fn set_in(
        &self,
        device: &'static Device,
        executable: sys::CUgraphExec,
        node: sys::CUgraphNode,
    ) -> Result<Held> {
        // SAFETY: the handles are alive, and the executable and the graph are locked.
        unsafe { self.apply(device, Target::Executable(executable), node) }.map(|made| made.held)
    }

    /// # Safety
    /// As for `add_to` or `set_in`.
    unsafe fn apply(
        &self,
        device: &'static Device,
        target: Target,
        node: sys::CUgraphNode,
    ) -> Result<Made> {
        let mut made = Made { raw: node, held: Held::new(), address: 0, bodies: Vec::new() };
        let verb = if node.is_null() { "add" } else { "change" };
        let attempt = format_args!("{verb} {} node", self.noun());

        /// Makes the call for the target. The two take the same parameters.
        macro_rules! either {
            ($add:ident, $set:ident, $($parameter:expr),+) => {
                // SAFETY: the handles are alive and locked, and the parameters outlive the call.
                device.run(attempt, || unsafe {
                    match target {
                        Target::Body(body, after) => {
                            call!($add(&mut made.raw, body, first(after), after.len(), $($parameter),+))
                        }
                        Target::Executable(raw) => call!($set(raw, node, $($parameter),+)),
                    }
                })
            };
        }

        match self {
            Self::Launch { function, grid, priority, arguments } => {
                if function.uses_references {
                    return Err(Error::Argument(format!(
                        "{} uses a texture or surface reference, which CUDA does not support in a \
                         graph. Pass it a CudaTexture or a CudaSurface instead",
                        function.name
                    )));
                }
                function.allow(grid)?;
                let applied = launch::with_table(function.argument_places(), arguments, |table| {
                    let launch = kernel_parameters(function, grid, table);
                    either!(cuGraphAddKernelNode_v2, cuGraphExecKernelNodeSetParams_v2, &launch)
                });
                applied.map_err(|error| function.explain(grid, error))?;
                if node.is_null() && (grid.has_attributes() || *priority != 0) {
                    // SAFETY: the node was just made, and no one else knows it.
                    device.run(attempt, || unsafe { configure(made.raw, grid, *priority) })?;
                }
            }
            Self::Copy(copy) => either!(
                cuGraphAddMemcpyNode,
                cuGraphExecMemcpyNodeSetParams,
                from_ref(*copy).cast(),
                device.raw_context()?
            )?,
            &Self::Fill(Fill { address, value, width, count, stride }) => {
                let dense = stride == width as usize;
                let fill = sys::CUDA_MEMSET_NODE_PARAMS {
                    dst: address,
                    pitch: if dense { 0 } else { stride },
                    value,
                    elementSize: width,
                    width: if dense { count } else { 1 },
                    height: if dense { 1 } else { count },
                };
                either!(
                    cuGraphAddMemsetNode,
                    cuGraphExecMemsetNodeSetParams,
                    &fill,
                    device.raw_context()?
                )?;
            }
            Self::Host(function) => {
                either!(cuGraphAddHostNode, cuGraphExecHostNodeSetParams, &function.parameters())?;
                made.held.push(function.clone());
            }
            Self::Child(child) => {
                let child = child.lock()?;
                let raw = child.body(ROOT)?;
                either!(cuGraphAddChildGraphNode, cuGraphExecChildGraphNodeSetParams, raw)?;
                made.held = child.held();
            }
            Self::WaitEvent(event) => {
                either!(cuGraphAddEventWaitNode, cuGraphExecEventWaitNodeSetEvent, event.raw())?;
                made.held.push(lingering(device, event));
            }
            Self::RecordEvent(event) => {
                either!(
                    cuGraphAddEventRecordNode,
                    cuGraphExecEventRecordNodeSetEvent,
                    event.raw()
                )?;
                made.held.push(lingering(device, event));
            }

            _ => {
                let Target::Body(body, after) = target else {
                    return Err(Error::Argument(format!(
                        "Could not {attempt}: CUDA does not allow it"
                    )));
                };
                // SAFETY: the handles are alive and locked, and `run` makes the context current.
                let add = || unsafe { self.add_fixed(device, body, after, &mut made) };
                device.run(attempt, add)?;
            }
        }
        Ok(made)
    }

    /// Adds a node of a kind that no executable can change.
    ///
    /// # Safety
    /// As for `add_to`, and the context is current.
    unsafe fn add_fixed(
        &self,
        device: &Device,
        body: sys::CUgraph,
        after: &[sys::CUgraphNode],
        made: &mut Made,
    ) -> Outcome {
        let (node, count, after) = (&raw mut made.raw, after.len(), first(after));
        // SAFETY: the handles are alive and locked, and the structs have the driver's layout. The
        // driver points `bodies` to an array of its own with the length that was asked for.
        unsafe {
            match *self {
                Self::Allocation { size } => {
                    let pool = PoolProperties::on(device);
                    let mut wanted = AllocationParameters { pool, size, ..Default::default() };
                    let parameters = (&raw mut wanted).cast();
                    call!(cuGraphAddMemAllocNode(node, body, after, count, parameters))?;
                    made.address = wanted.address;
                }
                Self::Free { address } => {
                    call!(cuGraphAddMemFreeNode(node, body, after, count, address))?;
                }
                Self::Barrier { scope } => {
                    let operation = sys::CUstreamBatchMemOpType::CU_STREAM_MEM_OP_BARRIER as u32;
                    let mut barrier = BarrierParameters { operation, scope, ..Default::default() };
                    let batch = sys::CUDA_BATCH_MEM_OP_NODE_PARAMS {
                        ctx: device.raw_context()?,
                        count: 1,
                        paramArray: (&raw mut barrier).cast(),
                        flags: 0,
                    };
                    call!(cuGraphAddBatchMemOpNode(node, body, after, count, &batch))?;
                }
                Self::Conditional { condition, form, bodies } => {
                    let mut wanted = ConditionalParameters {
                        kind: sys::CUgraphNodeType::CU_GRAPH_NODE_TYPE_CONDITIONAL as u32,
                        condition,
                        form,
                        count: bodies,
                        context: device.raw_context()?,
                        ..Default::default()
                    };
                    call!(cuGraphAddNode(node, body, after, count, (&raw mut wanted).cast()))?;
                    made.bodies = std::slice::from_raw_parts(wanted.bodies, bodies as usize).into();
                }
                _ => call!(cuGraphAddEmptyNode(node, body, after, count))?,
            }
        }
        Ok(())
    }

    fn noun(&self) -> &'static str {
        match self {
            Self::Launch { .. } => "a launch",
            Self::Copy(_) => "a copy",
            Self::Fill(_) => "a fill",
            Self::Host(_) => "a host",
            Self::Child(_) => "a child",
            Self::Empty => "an empty",
            Self::WaitEvent(_) => "a wait-event",
            Self::RecordEvent(_) => "a record-event",
            Self::Allocation { .. } => "an allocation",
            Self::Free { .. } => "a free",
            Self::Barrier { .. } => "a barrier",
            Self::Conditional { .. } => "a conditional",
        }
    }
}

/// The driver wants null for no dependencies.
fn first(nodes: &[sys::CUgraphNode]) -> *const sys::CUgraphNode {
    nodes.first().map_or(std::ptr::null(), |_| nodes.as_ptr())
}

impl Resource for Owned {
    fn kind(&self) -> &'static str {
        "release"
    }
}

/// Holds an event until the device is idle, since destroying it does not wait.
fn lingering(device: &'static Device, event: &Arc<Event>) -> Arc<Owned> {
    let event = event.clone();
    Arc::new(Owned::new(
        device,
        "release an event",
        ReleasePolicy::after(Users::Peers),
        move |_| {
            drop(event);
            Ok(())
        },
    ))
}

fn kernel_parameters(
    function: &Function,
    grid: &Grid,
    table: *mut *mut c_void,
) -> sys::CUDA_KERNEL_NODE_PARAMS {
    sys::CUDA_KERNEL_NODE_PARAMS {
        func: function.raw.0,
        gridDimX: grid.blocks[0],
        gridDimY: grid.blocks[1],
        gridDimZ: grid.blocks[2],
        blockDimX: grid.threads[0],
        blockDimY: grid.threads[1],
        blockDimZ: grid.threads[2],
        sharedMemBytes: grid.shared_bytes,
        kernelParams: table,
        // SAFETY: the remaining fields are pointers, which may be null.
        ..unsafe { MaybeUninit::zeroed().assume_init() }
    }
}

/// Gives a launch node what its parameters cannot say, or else removes it.
///
/// # Safety
/// The node is alive, and is not used again after a failure.
unsafe fn configure(node: sys::CUgraphNode, grid: &Grid, priority: i32) -> Outcome {
    // SAFETY: the node is alive, and each value is of its attribute's type.
    unsafe {
        let set = |it: sys::CUlaunchAttribute| {
            call!(cuGraphKernelNodeSetAttribute(node, it.id, &it.value))
        };
        launch::attributes(grid, priority).into_iter().try_for_each(set).inspect_err(|_| {
            let _ = call!(cuGraphDestroyNode(node));
        })
    }
}
