//! Graphs as bare structure. A launch runs the host nodes, in the order of their adding, and no other.

use std::collections::HashMap;

use crate::abi::{Array, Out};
use crate::state::{INVALID_VALUE, NOT_SUPPORTED, Object, Outcome, State};

type Handles = Array<usize>;

/// A CUDA_HOST_NODE_PARAMS.
#[derive(Clone, Copy)]
#[repr(C)]
struct HostCall(extern "C" fn(usize), usize);

#[derive(Clone)]
pub struct Node {
    handle: usize,
    after: Vec<usize>,
    calls: Vec<HostCall>,
}

#[derive(Default)]
pub struct Graphs {
    /// Of graphs, conditional bodies and executables.
    nodes: HashMap<usize, Vec<Node>>,
    /// By each stream and event of a capture: its graph, and the nodes at its end.
    pub ends: HashMap<usize, (usize, Vec<usize>)>,
    /// By conditional node, its bodies.
    bodies: HashMap<usize, Vec<usize>>,
    /// By each graph with allocation nodes: its latest executable, or 0. It can have only one.
    sole_executables: HashMap<usize, usize>,
}

impl State {
    fn nodes(&mut self, graph: usize) -> Outcome<&mut Vec<Node>> {
        self.device()?;
        if !self.graphs.nodes.contains_key(&graph) {
            return self.violation(INVALID_VALUE, "the graph is dead");
        }
        Ok(self.graphs.nodes.get_mut(&graph).unwrap())
    }

    fn node(&mut self, graph: usize, node: usize) -> Outcome<&mut Node> {
        match self.nodes(graph)?.iter().position(|it| it.handle == node) {
            Some(index) => Ok(&mut self.nodes(graph)?[index]),
            None => self.violation(INVALID_VALUE, "the node is not in the graph"),
        }
    }

    fn graph_of(&mut self, nodes: Vec<Node>) -> Outcome<usize> {
        let graph = self.create(Object::Graph)?;
        self.graphs.nodes.insert(graph, nodes);
        Ok(graph)
    }

    fn destroy_graph(&mut self, graph: usize) -> Outcome {
        self.graphs.nodes.remove(&graph);
        self.destroy(graph)
    }

    fn add(&mut self, graph: usize, after: &[usize], calls: Vec<HostCall>) -> Outcome<usize> {
        after.iter().try_for_each(|&node| self.node(graph, node).map(drop))?;
        let handle = self.new_handle();
        self.nodes(graph)?.push(Node { handle, after: after.into(), calls });
        Ok(handle)
    }

    fn calls(&mut self, graph: usize) -> Outcome<Vec<HostCall>> {
        Ok(self.nodes(graph)?.iter().flat_map(|node| node.calls.clone()).collect())
    }
}

macro_rules! inert_nodes {
    ($($name:ident)*) => {$(driver! {
        fn $name(state, out: Out<usize>, graph: usize, after: Handles, count: usize) {
            out.set(state.add(graph, after.get(count), vec![])?)
        }
    })*};
}

inert_nodes!(
    cuGraphAddKernelNode_v2 cuGraphAddMemcpyNode cuGraphAddMemsetNode cuGraphAddEmptyNode
    cuGraphAddEventWaitNode cuGraphAddEventRecordNode cuGraphAddBatchMemOpNode cuGraphAddMemFreeNode
);

macro_rules! inert_changes {
    ($($name:ident)*) => {$(driver! {
        fn $name(state, executable: usize) {
            state.nodes(executable).map(drop)
        }
    })*};
}

inert_changes!(
    cuGraphUpload cuGraphExecUpdate_v2 cuGraphExecMemsetNodeSetParams cuGraphNodeSetEnabled
    cuGraphNodeGetEnabled cuGraphExecKernelNodeSetParams_v2
);

driver! {
    fn cuGraphCreate(state, out: Out<usize>) {
        out.set(state.graph_of(vec![])?)
    }
    fn cuGraphDestroy(state, graph: usize) {
        state.destroy_graph(graph)
    }
    /// A clone's nodes have the handles of the originals.
    fn cuGraphClone(state, out: Out<usize>, graph: usize) {
        let nodes = state.nodes(graph)?.clone();
        out.set(state.graph_of(nodes)?)
    }
    fn cuGraphNodeFindInClone(state, out: Out<usize>, node: usize, clone: usize) {
        out.set(state.node(clone, node)?.handle)
    }
    fn cuGraphAddHostNode(state, out: Out<usize>, graph: usize, after: Handles, count: usize, call: Array<HostCall>) {
        out.set(state.add(graph, after.get(count), call.get(1).into())?)
    }
    fn cuGraphAddMemAllocNode(state, out: Out<usize>, graph: usize, after: Handles, count: usize) {
        state.graphs.sole_executables.entry(graph).or_default();
        out.set(state.add(graph, after.get(count), vec![])?)
    }
    fn cuGraphAddChildGraphNode(state, out: Out<usize>, graph: usize, after: Handles, count: usize, child: usize) {
        let calls = state.calls(child)?;
        out.set(state.add(graph, after.get(count), calls)?)
    }
    #[cfg(feature = "cuda-12-4")]
    fn cuGraphConditionalHandleCreate(state, out: Out<usize>, graph: usize) {
        state.nodes(graph)?;
        out.set(state.new_handle())
    }
    /// Only for conditionals, whose count of bodies is in the high half of word 3.
    #[cfg(feature = "cuda-12-4")]
    fn cuGraphAddNode(state, out: Out<usize>, graph: usize, after: Handles, count: usize, words: Handles) {
        let (node, words) = (state.add(graph, after.get(count), vec![])?, words.get(5));
        let bodies: Vec<_> = (0..words[3] >> 32).map(|_| state.new_handle()).collect();
        state.graphs.nodes.extend(bodies.iter().map(|&body| (body, vec![])));
        words[4] = state.graphs.bodies.entry(node).or_insert(bodies).as_ptr() as usize;
        out.set(node)
    }
    fn cuGraphDestroyNode(state, node: usize) {
        state.graphs.bodies.remove(&node);
        state.device().map(drop)
    }
    fn cuGraphAddDependencies(state, graph: usize, from: &usize, to: &usize) {
        state.node(graph, *from)?;
        state.node(graph, *to).map(|to| to.after.push(*from))
    }
    fn cuGraphRemoveDependencies(state, graph: usize, from: &usize, to: &usize) {
        state.node(graph, *to).map(|to| to.after.retain(|node| node != from))
    }
    fn cuGraphGetNodes(state, graph: usize, out: Handles, count: Handles) {
        let nodes: Vec<_> = state.nodes(graph)?.iter().map(|node| node.handle).collect();
        list(out, count, &nodes)
    }
    fn cuGraphGetEdges(state, graph: usize, from: Handles, to: Handles, count: Handles) {
        let edges = |node: &Node| node.after.iter().map(|&from| (from, node.handle)).collect::<Vec<_>>();
        let (starts, ends): (Vec<_>, Vec<_>) = state.nodes(graph)?.iter().flat_map(edges).unzip();
        list(from, count, &starts).and(list(to, count, &ends))
    }
    fn cuGraphInstantiateWithParams(state, out: Out<usize>, graph: usize) {
        let nodes = state.nodes(graph)?.clone();
        if state.graphs.sole_executables.get(&graph).is_some_and(|it| state.graphs.nodes.contains_key(it)) {
            return Err(NOT_SUPPORTED);
        }
        let executable = state.graph_of(nodes)?;
        state.graphs.sole_executables.entry(graph).and_modify(|it| *it = executable);
        out.set(executable)
    }
    fn cuGraphExecDestroy(state, executable: usize) {
        state.destroy_graph(executable)
    }
    /// No arguments are kept, so the table in word 5 has only null pointers.
    fn cuGraphKernelNodeGetParams_v2(state, _node: usize, words: Handles) {
        static TABLE: [usize; 64] = [0; 64];
        words.get(6)[5] = TABLE.as_ptr() as usize;
        state.device().map(drop)
    }
    fn cuGraphExecHostNodeSetParams(state, executable: usize, node: usize, call: Array<HostCall>) {
        state.node(executable, node).map(|node| node.calls = call.get(1).into())
    }
    fn cuGraphLaunch(state, executable: usize, stream: usize) {
        state.stream(stream)?;
        for HostCall(function, data) in state.calls(executable)? {
            state.call_back(stream, move |_| function(data))?;
        }
        Ok(())
    }
    fn cuDeviceGraphMemTrim(state) {
        state.device().map(drop)
    }
    fn cuStreamBeginCapture_v2(state, stream: usize) {
        let graph = state.stream(stream).and_then(|_| state.graph_of(vec![]))?;
        state.graphs.ends.insert(stream, (graph, vec![]));
        Ok(())
    }
    #[cfg(feature = "cuda-12-4")]
    fn cuStreamBeginCaptureToGraph(state, stream: usize, graph: usize) {
        state.stream(stream).and(state.nodes(graph).map(drop))?;
        state.graphs.ends.insert(stream, (graph, vec![]));
        Ok(())
    }
    fn cuStreamEndCapture(state, stream: usize, out: Out<usize>) {
        let (graph, _) = state.graphs.ends.remove(&stream).ok_or(INVALID_VALUE)?;
        state.graphs.ends.retain(|_, end| end.0 != graph);
        out.set(graph)
    }
    fn cuStreamGetCaptureInfo_v2(
        state, stream: usize, status: Out<u32>, _id: usize, graph: Out<usize>,
        nodes: Out<*const usize>, count: Out<usize>
    ) {
        let Some((capture, end)) = state.graphs.ends.get(&stream) else { return status.set(0) };
        status.set(1).and(graph.set(*capture)).and(nodes.set(end.as_ptr())).and(count.set(end.len()))
    }
    fn cuStreamUpdateCaptureDependencies(state, stream: usize, nodes: Handles, count: usize) {
        let end = state.graphs.ends.get_mut(&stream).ok_or(INVALID_VALUE);
        end.map(|end| end.1 = nodes.get(count).into())
    }
}

/// Counts, and also copies unless there is nowhere to.
fn list(out: Handles, count: Handles, handles: &[usize]) -> Outcome {
    if !out.0.is_null() {
        out.get(count.get(1)[0]).copy_from_slice(handles);
    }
    count.get(1)[0] = handles.len();
    Ok(())
}
