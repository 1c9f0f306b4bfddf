//! What lies outside the machine: the state at entry, and the system calls that the run-time library makes.

use std::io::{self, BufRead, Read};
use std::time::{Instant, SystemTime};

use nova_mips::code::GLOBAL_POINTER_OFFSET;
use nova_mips::{PReg, Target};

use super::execute::Machine;
use super::memory::{DATA_START, Memory};
use super::{Cause, Environment, Stop, Transfer};

/// Any return address but zero tells start-up code that this is SPIM, not MARS.
const SPIM_RETURN_ADDRESS: u32 = 4;

const EIO: i32 = 5;
const EBADF: i32 = 9;

pub struct System<'a> {
    target: Target,
    environment: Environment<'a>,
    started: Instant,
}

impl<'a> System<'a> {
    pub fn new(target: Target, environment: Environment<'a>) -> System<'a> {
        System { target, environment, started: Instant::now() }
    }

    pub fn step_limit(&self) -> Option<u64> {
        self.environment.step_limit
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.environment.output.flush()
    }

    /// Puts `argc`, `argv` and an empty environment on the stack, as Linux does, and in registers, as SPIM does.
    pub fn start(&self, machine: &mut Machine) -> Result<(), Cause> {
        let mut top = DATA_START;
        let mut words = vec![self.environment.args.len() as u32];
        for arg in self.environment.args {
            top = top.saturating_sub(arg.len() as u32 + 1);
            machine.memory.range(top, arg.len() as u32, Transfer::Write)?.copy_from_slice(arg);
            words.push(top);
        }
        words.extend([0, 0]);
        let stack = top.saturating_sub(4 * words.len() as u32) & !15;
        for (address, &word) in (stack..).step_by(4).zip(&words) {
            machine.memory.write_word(address, word)?;
        }
        machine.registers.write(PReg::SP, stack);
        if !self.target.is_linux() {
            machine.registers.write(PReg::GP, DATA_START + GLOBAL_POINTER_OFFSET);
            machine.registers.write(PReg::RA, SPIM_RETURN_ADDRESS);
            machine.registers.write(PReg::A0, words[0]);
            machine.registers.write(PReg::A1, stack + 4);
        }
        Ok(())
    }

    pub fn call(&mut self, machine: &mut Machine) -> Result<(), Stop> {
        let [number, args @ ..] = [PReg::V0, PReg::A0, PReg::A1, PReg::A2].map(|reg| machine.registers.read(reg));
        if self.target.is_linux() {
            let result = self.linux_call(number, args, &mut machine.memory)?;
            machine.registers.write(PReg::V0, result.unsigned_abs());
            machine.registers.write(PReg::A3, (result < 0).into());
        } else if let Some(result) = self.spim_call(number, args, &mut machine.memory)? {
            machine.registers.write(PReg::V0, result as u32);
        }
        Ok(())
    }

    /// Gives the result, or the negated error number.
    fn linux_call(&mut self, number: u32, [a, b, c]: [u32; 3], memory: &mut Memory) -> Result<i32, Stop> {
        Ok(match number {
            4001 => return Err(Stop::Exit(a as u8)),
            4003 => self.read(a, memory.range(b, c, Transfer::Write)?)?,
            4004 => self.write(a, memory.range(b, c, Transfer::Read)?)?,
            4013 => {
                let seconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as u32;
                if a != 0 {
                    memory.write_word(a, seconds)?;
                }
                seconds as i32
            }
            4045 => {
                memory.set_end(a);
                memory.end() as i32
            }
            4263 => {
                let used = self.started.elapsed();
                memory.write_word(b, used.as_secs() as u32)?;
                memory.write_word(b.wrapping_add(4), used.subsec_nanos())?;
                0
            }
            _ => return Err(Cause::UnknownSystemCall(number).into()),
        })
    }

    fn spim_call(&mut self, number: u32, [a, b, c]: [u32; 3], memory: &mut Memory) -> Result<Option<i32>, Stop> {
        match number {
            1 => write!(self.environment.output, "{}", a as i32)?,
            4 => self.environment.output.write_all(memory.string(a)?)?,
            8 => self.read_line(memory.range(a, b, Transfer::Write)?)?,
            9 => {
                let end = memory.end();
                return Ok(Some(if memory.set_end(end.wrapping_add(a)) { end as i32 } else { -1 }));
            }
            10 => return Err(Stop::Exit(0)),
            11 => self.environment.output.write_all(&[a as u8])?,
            14 => return Ok(Some(self.read(a, memory.range(b, c, Transfer::Write)?)?)),
            15 => return Ok(Some(self.write(a, memory.range(b, c, Transfer::Read)?)?)),
            17 => return Err(Stop::Exit(a as u8)),
            _ => return Err(Cause::UnknownSystemCall(number).into()),
        }
        Ok(None)
    }

    fn read(&mut self, descriptor: u32, buffer: &mut [u8]) -> io::Result<i32> {
        if descriptor != 0 {
            return Ok(-EBADF);
        }
        self.flush()?;
        Ok(self.environment.input.read(buffer).map_or(-EIO, |length| length as i32))
    }

    /// Reads as much of a line as fits before a NUL. As in SPIM, an error looks like the end of input.
    fn read_line(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        self.flush()?;
        if let Some(room) = buffer.len().checked_sub(1) {
            let mut line = Vec::new();
            let length = self.environment.input.take(room as u64).read_until(b'\n', &mut line).unwrap_or(0);
            buffer[..length].copy_from_slice(&line[..length]);
            buffer[length] = 0;
        }
        Ok(())
    }

    fn write(&mut self, descriptor: u32, bytes: &[u8]) -> io::Result<i32> {
        match descriptor {
            1 => self.environment.output.write_all(bytes)?,
            2 => {
                self.flush()?;
                self.environment.errors.write_all(bytes)?;
            }
            _ => return Ok(-EBADF),
        }
        Ok(bytes.len() as i32)
    }
}
