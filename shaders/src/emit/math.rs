//! The built-in functions of vectors and matrices.

use wavestep_ir::{FloatPredicate, Intrinsic as I, Type, Value};

use super::{MathFunction as M, Result, Shader, is_float, variant};

/// Applies `op` to the scalars at each place. An operand of one scalar serves every place.
pub fn each<const N: usize>(
    operands: [&[Value]; N],
    op: impl Fn([Value; N]) -> Value,
) -> Vec<Value> {
    let count = operands.iter().map(|it| it.len()).max().unwrap_or(0);
    (0..count)
        .map(|at| op(operands.map(|it| it[at % it.len()])))
        .collect()
}

pub fn transpose(matrix: &[Value], rows: usize) -> Vec<Value> {
    (0..rows)
        .flat_map(|row| matrix[row..].iter().step_by(rows).copied())
        .collect()
}

impl Shader<'_> {
    /// The product of a matrix of `inner` columns and one of as many rows. Either can be a vector.
    pub fn multiply(&self, x: &[Value], y: &[Value], inner: usize) -> Vec<Value> {
        let rows = transpose(x, x.len() / inner);
        let column = |column| {
            rows.chunks(inner)
                .map(move |row| self.code.dot(row, column))
        };
        y.chunks(inner).flat_map(column).collect()
    }

    /// `rows` is that of the first operand, if it is a matrix.
    pub fn math(
        &self,
        function: M,
        args: &[Vec<Value>],
        rows: usize,
        is_signed: bool,
    ) -> Result<Vec<Value>> {
        let (code, x, y) = (&self.code, &args[0][..], &args[args.len().min(2) - 1][..]);
        let scaled = |vector: &[Value], factor| each([vector], |[x]| code.mul(x, factor));
        let less = |x: &[Value], y: &[Value]| each([x, y], |[x, y]| code.sub(x, y));
        let number = |value| code.float_like(x[0], value);
        let length = |vector: &[Value]| match *vector {
            [only] => code.apply(I::Fabs, &[only]),
            _ => self.square_root(code.dot(vector, vector)),
        };
        let is_negative = |x| code.fcmp(FloatPredicate::Olt, x, number(0.0));
        Ok(match function {
            M::Dot => vec![code.dot(x, y)],
            M::Outer => y.iter().flat_map(|&factor| scaled(x, factor)).collect(),
            M::Cross => [[1, 2], [2, 0], [0, 1]]
                .map(|[a, b]| code.sub(code.mul(x[a], y[b]), code.mul(x[b], y[a])))
                .into(),
            M::Length => vec![length(x)],
            M::Distance => vec![length(&less(x, y))],
            M::Normalize => scaled(x, self.inverse_square_root(code.dot(x, x))),
            M::FaceForward => {
                let faces = is_negative(code.dot(y, &args[2]));
                each([x], |[x]| code.select(faces, x, code.negate(x)))
            }
            M::Reflect => less(x, &scaled(y, code.mul(code.dot(y, x), number(2.0)))),
            M::Refract => {
                let (ratio, cosine, one) = (args[2][0], code.dot(y, x), number(1.0));
                let k = code.sub(
                    one,
                    code.mul(
                        code.mul(ratio, ratio),
                        code.sub(one, code.mul(cosine, cosine)),
                    ),
                );
                let bend = code.add(code.mul(ratio, cosine), self.square_root(k));
                let is_reflected = is_negative(k);
                each([&less(&scaled(x, ratio), &scaled(y, bend))], |[x]| {
                    code.select(is_reflected, number(0.0), x)
                })
            }
            M::Transpose => transpose(x, rows),
            M::Determinant => vec![self.determinant(x, rows)],
            M::Inverse => {
                let cofactors: Vec<_> = (0..x.len()).map(|at| self.cofactor(x, rows, at)).collect();
                let determinant = code.dot(&x[..rows], &cofactors);
                scaled(
                    &transpose(&cofactors, rows),
                    self.divide(number(1.0), determinant),
                )
            }
            M::Modf => {
                let whole = each([x], |[x]| code.apply(I::Trunc, &[x]));
                [less(x, &whole), whole].concat()
            }
            M::Frexp => {
                let wide = self.as_floats(x);
                let fraction = |[it]: [Value; 1]| {
                    code.resize(code.apply(I::FrexpMant, &[it]), code.ty(x[0]), false)
                };
                let exponents = each([&wide], |[x]| code.call(I::FrexpExp, &[x], Type::I32));
                [each([&wide], fraction), exponents].concat()
            }
            _ if let Some(values) = self.packing(function, args) => values,
            _ => {
                let one = |at: usize| {
                    let args: Vec<_> = args.iter().map(|arg| arg[at % arg.len()]).collect();
                    let value = if is_float(code.ty(x[0])) {
                        self.float_function(function, &args)
                    } else {
                        self.integer_function(function, &args, is_signed)
                    };
                    value.ok_or_else(|| format!("the function `{}`", variant(&function)))
                };
                let count = args.iter().map(Vec::len).max().unwrap_or(0);
                (0..count).map(one).collect::<Result<_>>()?
            }
        })
    }

    fn determinant(&self, matrix: &[Value], size: usize) -> Value {
        if size == 1 {
            return matrix[0];
        }
        let cofactors: Vec<_> = (0..size)
            .map(|at| self.cofactor(matrix, size, at))
            .collect();
        self.code.dot(matrix, &cofactors)
    }

    fn cofactor(&self, matrix: &[Value], size: usize, at: usize) -> Value {
        let others =
            (0..matrix.len()).filter(|it| it / size != at / size && it % size != at % size);
        let minor = self.determinant(&others.map(|it| matrix[it]).collect::<Vec<_>>(), size - 1);
        if (at / size + at % size).is_multiple_of(2) {
            minor
        } else {
            self.code.negate(minor)
        }
    }
}
