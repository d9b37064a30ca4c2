//! The emulator, tested through its public interface.

mod arithmetic;
mod bench;
mod case;
mod checks;
mod device;
mod families;
mod images;
mod launches;
mod mode;
mod opcodes;
mod opt_in_checks;
mod r600;
mod random;
