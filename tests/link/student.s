	.text
	.globl main
main:
	addiu $sp, $sp, -32
	sw $ra, 28($sp)
	li $s0, 1000
	li $a0, 1
	li $a1, 2
	li $a2, 3
	li $a3, 4
	li $t0, 5
	sw $t0, 16($sp)
	jal sum_of_cubes
	addu $a0, $v0, $s0
	jal show
	lw $ra, 28($sp)
	addiu $sp, $sp, 32
	jr $ra

	.globl show
show:
	li $v0, 1
	syscall
	li $a0, 10
	li $v0, 11
	syscall
	jr $ra
