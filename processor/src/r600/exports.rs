//! What only this family's hardware does with exports: stream output and the alpha test.

use wavestep_emulator::StreamElement;
use wavestep_ir::shader::target;
use wavestep_job::{WaveOutputs, each_lane};

use super::*;
use crate::draw::compare;
use crate::host::Done;
use crate::processor::Run;
use crate::registers::{BUFFER_EN, VGT_STRMOUT_BUFFER_SIZE_0, VTX_STRIDE};

/// Stores the stream output of a wavefront's first so many vertices.
pub(crate) fn stream_out(run: &Run<'_>, wave: &WaveOutputs, count: u32) -> Done {
    let registers = run.registers();
    for export in &wave.exports {
        let Some(StreamElement { buffer, dword }) = StreamElement::of_target(export.target) else {
            continue;
        };
        let [stride, size] = [VTX_STRIDE, VGT_STRMOUT_BUFFER_SIZE_0]
            .map(|it| u64::from(registers.get(it.at(4 * buffer))));
        let first = u64::from(run.processor.streamout.0[buffer as usize])
            + u64::from(dword)
            + export.channel as u64;
        let count = count * registers.get(BUFFER_EN.nth(buffer));
        for lane in each_lane(export.lanes).take_while(|&lane| lane < count as usize) {
            let at = first + stride * lane as u64;
            if at < size {
                run.memory.write(
                    registers.base(VGT_STRMOUT_BUFFER_BASE_0.at(4 * buffer)) + 4 * at,
                    &[export.values[lane]],
                )?;
            }
        }
    }
    Ok(())
}

/// Discards the pixels whose first colour fails.
pub(crate) fn test_alpha(registers: &Registers, wave: &mut WaveOutputs) {
    if !registers.is_set(ALPHA_TEST_ENABLE) || registers.is_set(ALPHA_TEST_BYPASS) {
        return;
    }
    let [less, equal, greater] = compare(registers.get(ALPHA_FUNC));
    let reference = registers.float(SX_ALPHA_REF);
    // An export of halves has lost its last bits by then.
    const HALVES: u32 = 1;
    let has_halves = !is_early(registers) && registers.get(late::SOURCE_FORMAT) == HALVES;
    let kept_bits = if has_halves { !0x1fff } else { u32::MAX };
    let alphas = wave
        .exports
        .iter()
        .find(|it| it.target == target::COLOR && it.channel == 3);
    for lane in each_lane(wave.live) {
        let alpha = alphas.map_or(1.0, |it| f32::from_bits(it.values[lane] & kept_bits));
        let passes = alpha.partial_cmp(&reference).map_or(less && greater, |it| {
            [less, equal, greater][(it as isize + 1) as usize]
        });
        wave.live &= !(u64::from(!passes) << lane);
    }
}
