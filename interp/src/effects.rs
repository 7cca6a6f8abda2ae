//! What an instruction does that another can tell, besides giving a value.

use depan_ir::{AccessInfo, Call, ModRef, Ordering, PromiseFlags};

/// Something that instructions read or write. The order of two matters if one of them writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Resource {
    Bytes {
        object: usize,
        address: u64,
        size: u64,
    },
    /// The sequence of atomic accesses to an address.
    Coherence(u64),
    /// The sequence of volatile accesses.
    Devices,
    /// Written by what synchronizes, and read by each access that another thread could see.
    Synchronization,
    /// Inaccessible memory, which holds the floating-point environment.
    Hidden,
    /// Written by a call that may not return, and read by each write.
    Progress,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Effect {
    pub resource: Resource,
    pub writes: bool,
}

impl Effect {
    pub fn conflicts_with(&self, other: &Effect) -> bool {
        let meet = match (self.resource, other.resource) {
            (Resource::Bytes { address, size, .. }, Resource::Bytes { address: start, size: length, .. }) => {
                address < start + length && start < address + size
            }
            (resource, other) => resource == other,
        };
        meet && (self.writes || other.writes)
    }
}

/// The effects of a run, in order, if they are asked for.
#[derive(Clone, Default)]
pub(crate) struct EffectLog(pub Option<Vec<Effect>>);

impl EffectLog {
    pub fn note(&mut self, resource: Resource, writes: bool) {
        if let Some(log) = &mut self.0 {
            log.push(Effect { resource, writes });
        }
    }

    fn write_if(&mut self, happens: bool, resource: Resource) {
        if happens {
            self.note(resource, true);
        }
    }

    /// What a load or store does besides moving bytes. It `is_shared` if another thread could change them.
    pub fn note_ordering(&mut self, access: &AccessInfo, address: u64, is_shared: bool) {
        self.write_if(access.volatile, Resource::Devices);
        self.write_if(is_shared && access.ordering >= Ordering::Monotonic, Resource::Coherence(address));
        if access.ordering > Ordering::Monotonic || is_shared {
            self.note(Resource::Synchronization, access.ordering > Ordering::Monotonic);
        }
    }

    /// What the attributes allow a function that is only declared.
    pub fn note_declared_call(&mut self, call: &Call<'_>) {
        let flags = call.attributes.flags;
        let memory = call.attributes.memory;
        let has_memory = !(memory.arguments | memory.inaccessible | memory.other).is_empty();
        self.write_if(has_memory && !flags.contains(PromiseFlags::NO_SYNC), Resource::Synchronization);
        self.write_if(!flags.contains(PromiseFlags::WILL_RETURN), Resource::Progress);
        let is_strict = flags.contains(PromiseFlags::STRICT_FP);
        if is_strict || !memory.inaccessible.is_empty() {
            self.note(Resource::Hidden, is_strict || memory.inaccessible.contains(ModRef::WRITE));
        }
    }
}
