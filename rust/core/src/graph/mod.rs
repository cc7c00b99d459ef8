//! Graphs of GPU work. Nodes and bodies are known by number, so a removed one cannot be reached.
//!
//! A node holds what it uses. An executable points to all memory among that, so each launch is a use of it.
//! The release of anything else in [`Held`] waits for the device's queued work.

mod capture;
mod edge;
pub mod executable;
mod family_lock;
pub mod host;
pub mod memory;
pub mod operation;
pub mod workspace;

use std::ops::{Deref, DerefMut};
use std::ptr::null_mut;
use std::sync::Arc;

use smallvec::SmallVec;

use self::family_lock::{FamilyGuard, FamilyLock};
use self::operation::{Made, Operation};
use crate::device::Device;
use crate::driver::thread_state::refuse_in_callback;
use crate::driver::{Raw, call, sys};
use crate::lock::{Mutex, MutexGuard, rank};
use crate::memory::Address;
use crate::memory::allocation;
use crate::release::resource::Resource;
use crate::release::{Owned, ReleasePolicy};
use crate::sync::wait::Wait;
use crate::{Error, Result};

/// What a node keeps alive.
pub type Held = SmallVec<[Arc<dyn Resource>; 4]>;

/// The number of the graph's own body. Conditional nodes add more.
const ROOT: usize = 0;

pub struct Graph {
    device: &'static Device,
    family: Arc<FamilyLock>,
    state: Mutex<State, rank::Graph>,
}

struct State {
    /// Declared first, so that the cleanup thread destroys the graph before what it holds.
    owned: Owned,
    bodies: Vec<Option<Body>>,
    nodes: Vec<Option<Node>>,
    /// What other libraries have used in the running capture. Their nodes get it when it has ended.
    foreign_held: Held,
    /// The body that the running capture, or the last, adds to.
    captured_body: usize,
}

struct Locked<'a> {
    state: MutexGuard<'a, State>,
    _family: FamilyGuard<'a>,
}

impl Deref for Locked<'_> {
    type Target = State;

    fn deref(&self) -> &State {
        &self.state
    }
}

impl DerefMut for Locked<'_> {
    fn deref_mut(&mut self) -> &mut State {
        &mut self.state
    }
}

struct Body {
    raw: Raw<sys::CUgraph_st>,
    /// The conditional node that owns it.
    parent: Option<usize>,
}

struct Node {
    raw: Raw<sys::CUgraphNode_st>,
    body: usize,
    held: Held,
}

/// A new node. Its number is given here, and never again in this graph.
pub struct Added {
    pub node: usize,
    /// The address of an allocation node's memory.
    pub address: Address,
    /// The number of a conditional's first body. The others follow it.
    pub first_body: usize,
}

impl Resource for Graph {
    fn kind(&self) -> &'static str {
        "graph"
    }

    fn release(&mut self) -> Result<Wait> {
        self.state.get_mut().owned.release()
    }
}

impl Graph {
    pub fn create(device: &'static Device) -> Result<Self> {
        // SAFETY: the driver writes one handle.
        let raw = device.get("create a graph", |raw| unsafe { call!(cuGraphCreate(raw, 0)) })?;
        Ok(Self::owning(device, raw))
    }

    fn owning(device: &'static Device, raw: sys::CUgraph) -> Self {
        let graph = Self::uncaptured(device);
        graph.adopt(raw);
        graph
    }

    /// A graph with no body yet, for [`Graph::capture`].
    pub fn uncaptured(device: &'static Device) -> Self {
        let state = State {
            owned: Owned::NOTHING,
            bodies: vec![],
            nodes: vec![],
            foreign_held: Held::new(),
            captured_body: ROOT,
        };
        Self { device, family: Arc::default(), state: Mutex::new(state) }
    }

    fn adopt(&self, raw: sys::CUgraph) {
        let (raw, family, mut state) = (Raw(raw), self.family.clone(), self.state.lock());
        let destroy = move |_| {
            let _family = family.lock();
            // SAFETY: this runs once, when no one can use the graph. Executables do not need it.
            unsafe { call!(cuGraphDestroy(raw.get())) }
        };
        state.owned = Owned::new(self.device, "destroy a graph", ReleasePolicy::AT_ONCE, destroy);
        state.bodies = vec![Some(Body { raw, parent: None })];
    }

    pub fn device(&self) -> &'static Device {
        self.device
    }

    /// Fails if the graph's device cannot reach this memory.
    pub fn require_reachable(&self, memory: &Arc<dyn Resource>) -> Result<()> {
        allocation::require_reachable(&**memory, self.device)
    }

    /// The lock's holder may be waiting for a callback, so a callback is refused before it queues.
    fn lock(&self) -> Result<Locked<'_>> {
        refuse_in_callback(&"use a graph")?;
        let _family = self.family.lock();
        Ok(Locked { state: self.state.lock(), _family })
    }

    fn relate(&self) -> Result<()> {
        refuse_in_callback(&"use a graph").map(|()| self.family.relate())
    }

    /// Locks for an operation that may make another graph a relative.
    fn lock_for(&self, operation: &Operation) -> Result<Locked<'_>> {
        if let Operation::Child(child) = operation {
            self.relate().and(child.relate())?;
        }
        self.lock()
    }

    /// # Safety
    /// What the operation points to belongs to `held`, or outlives the graph and its executables.
    pub unsafe fn add(
        &self,
        body: usize,
        after: &[usize],
        operation: &Operation,
        held: Held,
    ) -> Result<Added> {
        let mut state = self.lock_for(operation)?;
        let (raw, after) = (state.body(body)?, state.raw_nodes(after)?);
        // SAFETY: the lock keeps the body and the nodes alive, and `held` what the node points to.
        let made = unsafe { operation.add_to(self.device, raw, &after) }?;
        Ok(state.insert(body, made, held))
    }

    pub fn remove(&self, node: usize) -> Result<()> {
        let mut state = self.lock()?;
        let raw = state.node(node)?;
        // SAFETY: the node is alive, and is forgotten below together with all inside it.
        self.device.run("remove a node", || unsafe { call!(cuGraphDestroyNode(raw)) })?;
        state.forget(node);
        Ok(())
    }

    /// Adds or removes the edge between two nodes of one body.
    pub fn set_edge(&self, from: usize, to: usize, present: bool) -> Result<()> {
        let state = self.lock()?;
        let body = state.body(state.entry(to)?.body)?;
        let (from, to) = (state.node(from)?, state.node(to)?);
        // SAFETY: the lock keeps all three alive, and the driver reads one node from each array.
        self.device.run("change a dependency", || unsafe {
            if present {
                call!(cuGraphAddDependencies(body, &from, &to, 1))
            } else {
                edge::remove(body, from, to)
            }
        })
    }

    /// A value for a conditional node of this body, which each launch resets to `initial`.
    pub fn create_condition(&self, body: usize, initial: u32) -> Result<u64> {
        let state = self.lock()?;
        let body = state.body(body)?;
        // SAFETY: the lock keeps the body alive, and the driver writes one handle.
        self.device.get("create a condition", |condition| unsafe {
            let (context, reset) = (self.device.raw_context()?, sys::CU_GRAPH_COND_ASSIGN_DEFAULT);
            call!(cuGraphConditionalHandleCreate(condition, body, context, initial, reset))
        })
    }

    /// A clone whose nodes have the same numbers.
    pub fn copy(&self) -> Result<Self> {
        self.relate()?;
        let state = self.lock()?;
        let original = state.body(ROOT)?;
        // SAFETY: the lock keeps the graph alive, and the driver writes one handle.
        let raw =
            self.device.get("copy a graph", |raw| unsafe { call!(cuGraphClone(raw, original)) })?;
        let mut copy = Self::owning(self.device, raw);
        copy.family.relate();
        let counterpart = |node: &Node| {
            let mut counterpart = null_mut();
            // SAFETY: the node and the clone are alive, and the driver writes one handle.
            unsafe { call!(cuGraphNodeFindInClone(&mut counterpart, node.raw.0, raw)) }?;
            Ok(Node { raw: Raw(counterpart), body: ROOT, held: node.held.clone() })
        };
        copy.state.get_mut().nodes = self.device.run("copy a graph", || {
            state.nodes.iter().map(|node| node.as_ref().map(counterpart).transpose()).collect()
        })?;
        Ok(copy)
    }
}

impl State {
    fn body(&self, body: usize) -> Result<sys::CUgraph> {
        let found = self.bodies.get(body).and_then(Option::as_ref);
        found.map(|body| body.raw.0).ok_or_else(|| {
            Error::State(format!("Body {body} was removed with its conditional node"))
        })
    }

    fn entry(&self, node: usize) -> Result<&Node> {
        let found = self.nodes.get(node).and_then(Option::as_ref);
        found.ok_or_else(|| Error::State(format!("Node {node} was removed from its graph")))
    }

    fn node(&self, node: usize) -> Result<sys::CUgraphNode> {
        self.entry(node).map(|node| node.raw.0)
    }

    fn raw_nodes(&self, nodes: &[usize]) -> Result<SmallVec<[sys::CUgraphNode; 4]>> {
        nodes.iter().map(|&node| self.node(node)).collect()
    }

    /// Nothing for null, and for a node inside a child graph.
    fn number_of(&self, raw: sys::CUgraphNode) -> Option<usize> {
        self.nodes.iter().position(|node| node.as_ref().is_some_and(|node| node.raw.0 == raw))
    }

    fn held(&self) -> Held {
        let mut held: Held = self.nodes.iter().flatten().flat_map(|it| it.held.clone()).collect();
        held.sort_unstable_by_key(|it| Arc::as_ptr(it).addr());
        held.dedup_by(|first, second| Arc::ptr_eq(first, second));
        held
    }

    fn insert(&mut self, body: usize, made: Made, mut held: Held) -> Added {
        let node = self.nodes.len();
        held.extend(made.held);
        self.nodes.push(Some(Node { raw: Raw(made.raw), body, held }));
        let first_body = self.bodies.len();
        let owned_body = |raw| Some(Body { raw: Raw(raw), parent: Some(node) });
        self.bodies.extend(made.bodies.into_iter().map(owned_body));
        Added { node, address: made.address, first_body }
    }

    /// Forgets a node, its bodies and all in them. A body comes after its parent's body.
    fn forget(&mut self, node: usize) {
        self.nodes[node] = None;
        for number in 0..self.bodies.len() {
            let parent = self.bodies[number].as_ref().and_then(|body| body.parent);
            if parent.is_some_and(|parent| self.nodes[parent].is_none()) {
                self.bodies[number] = None;
                for node in &mut self.nodes {
                    node.take_if(|node| node.body == number);
                }
            }
        }
    }
}
