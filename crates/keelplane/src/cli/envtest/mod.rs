//! What controller-runtime's envtest starts: a folder of programs, which are this one under other names.

pub(crate) mod apiserver;
pub(crate) mod assets;
pub(crate) mod etcd;
